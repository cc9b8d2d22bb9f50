// Keeps the page current for as long as it is looked at.

import { get, pause } from "./api.js";
import { chooseSpan, refreshChart } from "./chart.js";
import { byId, setText } from "./dom.js";
import { refreshDownloads } from "./downloads.js";
import { showFigures } from "./figures.js";
import { refreshMisses } from "./misses.js";
import { startSetup } from "./setup.js";
import { refreshSnapshots } from "./snapshots.js";

const INTERVAL = 2000;

// Returns any problem to show.
async function refresh(isFirst) {
  const status = await get("status");
  if (isFirst) {
    chooseSpan(status.uptime);
  }
  showFigures(status);
  await Promise.all([refreshChart(), refreshDownloads(), refreshMisses(status), refreshSnapshots(status)]);
  return status.bucket?.up === false ? `Only local copies are served: ${status.bucket.problem}` : "";
}

async function keepRefreshing() {
  for (let isFirst = true; ; isFirst = false) {
    if (isFirst || !document.hidden) {
      const problem = await refresh(isFirst).catch((error) => `${error.message}\nWhat is shown may be out of date.`);
      setText(byId("problem"), problem);
      byId("problem").hidden = !problem;
    }
    await pause(INTERVAL);
  }
}

startSetup();
keepRefreshing();
