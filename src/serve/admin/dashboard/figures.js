// What the status page says: the header, the four figures under it, and the fingerprint.

import { byId, portion, setText } from "./dom.js";
import { count, duration, hitsOf, percent, size } from "./format.js";

const NEARLY_FULL = 0.05;

function showFigure(id, value, detail) {
  setText(byId(id), value);
  setText(byId(`${id}-detail`), detail);
}

function showDisk(disk) {
  const isNearlyFull = disk.free < NEARLY_FULL * disk.total;
  showFigure("free", size(disk.free), `of ${size(disk.total)}${isNearlyFull ? ": nearly full" : ""}`);
  byId("free-detail").classList.toggle("bad", isNearlyFull);
  const description = `${percent(disk.free, disk.total || 1)} of the disk is free`;
  byId("disk").setAttribute("aria-label", description);
  byId("disk").title = description;
  byId("disk").replaceChildren(portion(isNearlyFull ? "scarce" : "saved", disk.free, disk.total));
}

export function showFigures(status) {
  const { traffic, snapshots, cache } = status;
  setText(byId("mode"), status.mode);
  setText(byId("fingerprint"), status.authority.fingerprint);
  setText(byId("uptime"), ` · up ${duration(status.uptime)}`);

  const { hits, asked } = hitsOf(traffic.requests);
  const failed = traffic.requests.error > 0 ? `, ${count(traffic.requests.error, "error")}` : "";
  const requests = `${hits.toLocaleString("en")} of ${count(asked, "request")}${failed}`;
  showFigure("ratio", asked > 0 ? percent(hits, asked) : "–", asked > 0 ? requests : "no requests yet");

  const fetched = status.mode === "cache" ? `, ${size(traffic.fetched_bytes)} fetched` : "";
  showFigure("saved", size(traffic.saved_bytes), `of ${size(traffic.sent_bytes)} sent${fetched}`);

  const limit = cache.limit === null ? "" : ` of ${size(cache.limit)}`;
  const cached = limit || cache.bytes > 0 ? `, cache ${size(cache.bytes)}${limit}` : "";
  if (snapshots.bytes === null) {
    showFigure("held", "…", `measuring the snapshots${cached}`);
  } else {
    showFigure("held", size(snapshots.bytes + cache.bytes), `snapshots ${size(snapshots.bytes)}${cached}`);
  }
  showDisk(status.disk);
}
