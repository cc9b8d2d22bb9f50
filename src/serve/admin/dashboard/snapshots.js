// The list of snapshots, which gives way to the results while there is a search.

import { get } from "./api.js";
import { contents } from "./contents.js";
import { byId, element, onFirstOpen, row, setText } from "./dom.js";
import { count, size } from "./format.js";

const TYPING_PAUSE = 250;

let revision = null;
let hasCache = false;
/** By each snapshot's JSON, so that one which has not changed stays open. */
let entries = new Map();

function describe({ counts, bytes, created }) {
  const parts = [[counts.repositories, "repository", "repositories"], [counts.files, "file"], [counts.packages, "package"]];
  const held = parts.filter(([number]) => number > 0).map((part) => count(...part)).join(", ");
  return `${held || "nothing"} · ${size(bytes)} · packed ${created.slice(0, 10)}`;
}

function snapshotEntry(snapshot) {
  const { name, description, notes, platforms, omissions } = snapshot;
  const title = element("summary", {}, element("strong", {}, name), " ", element("span", { class: "muted" }, describe(snapshot)));
  const body = element("div");
  const details = element("details", { class: "snapshot" }, title, body);
  onFirstOpen(details, body, async () => [
    element("p", {}, description),
    platforms.length > 0 && element("p", { class: "muted" }, `For ${platforms.join(", ")}.`),
    ...(await contents({ snapshot: name })),
    omissions.length > 0 && element("h3", {}, "Left out"),
    element("ul", { class: "rows" }, ...omissions.map(({ what, reason, optional }) => row(what, [optional && "optional", reason]))),
    notes && element("h3", {}, "Notes"),
    element("p", { class: "notes" }, notes),
  ]);
  return details;
}

async function search() {
  const typed = () => byId("search").value.trim();
  const q = typed();
  let results = [];
  let note = entries.size > 0 ? "" : "There are no snapshots. Add one with mirror import, given the daemon's --store.";
  if (q) {
    try {
      results = await contents({ q }, () => typed() === q);
      const nothing = `${hasCache ? "Neither the cache nor any snapshot" : "No snapshot"} holds anything like that.`;
      note = results.length > 0 ? "" : nothing;
    } catch (error) {
      note = error.message;
    }
  }
  if (typed() === q) {
    byId("results").replaceChildren(...results);
    byId("results").hidden = !q;
    byId("snapshot-list").hidden = Boolean(q);
    setText(byId("snapshot-note"), note);
  }
}

export async function refreshSnapshots(status) {
  const { responses, repositories } = status.cache;
  hasCache = status.mode === "cache" || responses + repositories > 0;
  byId("cache-title").hidden = !hasCache;
  setText(byId("cache-count"), (responses + repositories).toLocaleString("en"));
  if (status.snapshots.revision === revision) {
    return;
  }
  const { snapshots } = await get("snapshots");
  revision = status.snapshots.revision;
  entries = new Map(
    snapshots.reverse().map((snapshot) => {
      const key = JSON.stringify(snapshot);
      return [key, entries.get(key) ?? snapshotEntry(snapshot)];
    }),
  );
  byId("snapshot-list").replaceChildren(...entries.values());
  setText(byId("snapshot-count"), entries.size.toLocaleString("en"));
  await search();
}

let typingTimer;
byId("search").addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(search, TYPING_PAUSE);
});
