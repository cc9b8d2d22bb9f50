// The URLs that upstream has failed to give, and the warning at the top while that is recent.

import { get } from "./api.js";
import { byId, element, firstFew, row, setText } from "./dom.js";
import { count, dateAndTime, times } from "./format.js";

function failureRow({ url, cause, stale, count: number, last, recent }) {
  const facts = [`failed ${times(number)}`, `last ${dateAndTime(1000 * last)}`, stale && "an older copy was served"];
  return row(url, facts, element("div", { class: recent ? "detail bad" : "detail" }, cause));
}

const show = firstFew(byId("failure-list"), byId("more-failures"), failureRow);

/** Returns them. */
export async function refreshFailures(status) {
  const { failures } = status.mode === "offline" ? { failures: [] } : await get("failures");
  const recent = failures.filter((failure) => failure.recent && !failure.site_is_back).length;
  setText(byId("outage-text"), `Upstream has failed for ${count(recent, "URL")} in the last few minutes.`);
  byId("outage").hidden = recent === 0;
  byId("failures").hidden = status.mode === "offline";
  byId("no-failures").hidden = failures.length > 0;
  setText(byId("failure-count"), failures.length.toLocaleString("en"));
  show(failures);
  return failures;
}
