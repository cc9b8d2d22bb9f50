import { get } from "./api.js";
import { byId, firstFew, row, setText } from "./dom.js";
import { dateAndTime, times } from "./format.js";

/** In seconds. The list costs the daemon a lookup for each miss, so it is asked for sparingly. */
const SHORTEST_GAP = 4;
const LONGEST_GAP = 60;

let misses = [];
let asked = { at: -Infinity, state: null, isSettled: false };

function missRow(miss) {
  const target = [miss.python && `Python ${miss.python}`, miss.platform].filter(Boolean).join(" on ");
  return row(miss.url, [
    [miss.kind, miss.detail, target && `for ${target}`].filter(Boolean).join(" "),
    `asked ${times(miss.count)}`,
    `last by ${miss.client}, ${dateAndTime(miss.last_seen)}`,
  ]);
}

const show = firstFew(byId("miss-list"), byId("more-misses"), missRow);

async function refreshList(status) {
  const state = `${status.traffic.requests.miss} ${status.snapshots.revision}`;
  const waited = performance.now() / 1000 - asked.at;
  // A miss is listed a moment after it is counted, so each change is followed by a second look.
  if (waited < (state === asked.state && asked.isSettled ? LONGEST_GAP : SHORTEST_GAP)) {
    return;
  }
  misses = (await get("misses")).misses.reverse();
  asked = { at: performance.now() / 1000, state, isSettled: state === asked.state };
  show(misses);
  byId("manifest").hidden = byId("miss-advice").hidden = misses.length === 0;
  setText(byId("miss-count"), misses.length.toLocaleString("en"));
}

export async function refreshMisses(status, failures) {
  await refreshList(status);
  byId("failed-note").hidden = failures.length === 0;
  byId("no-misses").hidden = misses.length > 0 || failures.length > 0;
}
