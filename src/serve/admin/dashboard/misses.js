import { get } from "./api.js";
import { byId, row, setText } from "./dom.js";
import { count } from "./format.js";

const FIRST_SHOWN = 6;
const SHOWN_PER_CLICK = 200;
/** In seconds. The list costs the daemon a lookup for each miss, so it is asked for sparingly. */
const SHORTEST_GAP = 4;
const LONGEST_GAP = 60;

let misses = [];
let shown = FIRST_SHOWN;
let asked = { at: -Infinity, state: null, isSettled: false };

function missRow(miss) {
  const target = [miss.python && `Python ${miss.python}`, miss.platform].filter(Boolean).join(" on ");
  return row(miss.url, [
    [miss.kind, miss.detail, target && `for ${target}`].filter(Boolean).join(" "),
    `asked ${miss.count === 1 ? "once" : count(miss.count, "time")}`,
    `last by ${miss.client}, ${new Date(miss.last_seen).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`,
  ]);
}

function draw() {
  byId("miss-list").replaceChildren(...misses.slice(0, shown).map(missRow));
  byId("more-misses").hidden = misses.length <= shown;
  byId("manifest").hidden = byId("miss-advice").hidden = misses.length === 0;
  byId("no-misses").hidden = misses.length > 0;
  setText(byId("miss-count"), misses.length.toLocaleString("en"));
}

export async function refreshMisses(status) {
  const state = `${status.traffic.requests.miss} ${status.snapshots.revision}`;
  const waited = performance.now() / 1000 - asked.at;
  // A miss is listed a moment after it is counted, so each change is followed by a second look.
  if (waited < (state === asked.state && asked.isSettled ? LONGEST_GAP : SHORTEST_GAP)) {
    return;
  }
  const latestFirst = (await get("misses")).misses.reverse();
  const isFirst = asked.state === null;
  asked = { at: performance.now() / 1000, state, isSettled: state === asked.state };
  if (isFirst || JSON.stringify(latestFirst) !== JSON.stringify(misses)) {
    misses = latestFirst;
    draw();
  }
}

byId("more-misses").addEventListener("click", () => {
  shown += SHOWN_PER_CLICK;
  draw();
});
