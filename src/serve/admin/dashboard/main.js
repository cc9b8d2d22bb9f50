// Keeps the page current for as long as it is looked at.

import { get, pause } from "./api.js";
import { chooseSpan, refreshChart } from "./chart.js";
import { byId, setText } from "./dom.js";
import { refreshDownloads } from "./downloads.js";
import { refreshFailures } from "./failures.js";
import { showFigures } from "./figures.js";
import { refreshMisses } from "./misses.js";
import { showPrograms, startSetup } from "./setup.js";
import { refreshSnapshots } from "./snapshots.js";
import { refreshTop } from "./top.js";

const INTERVAL = 2000;

// Returns any problem to show.
async function refresh(isFirst) {
  const status = await get("status");
  if (isFirst) {
    chooseSpan(status.time - status.history_since);
    showPrograms().catch((error) => setText(byId("programs"), error.message));
  }
  showFigures(status);
  const missing = refreshFailures(status).then((failures) => refreshMisses(status, failures));
  await Promise.all([refreshChart(), refreshTop(), refreshDownloads(), missing, refreshSnapshots(status)]);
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
