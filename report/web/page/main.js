// Starts the page. report/src/share/html/assets.rs puts each module into it, under the name that imports use.

import "#page/theme.js";
import { mountBar } from "#page/bar.js";
import { mountBrush } from "#page/brush.js";
import { mountChart } from "#page/chart.js";
import { data } from "#page/data.js";
import { mountFindings } from "#page/findings.js";
import { mountFlames } from "#page/flames.js";
import { mountLanes } from "#page/lanes.js";
import { mountLocks } from "#page/locks.js";
import { mountLongest } from "#page/longest.js";
import { mountTree } from "#page/tree.js";
import { mountWaterfalls } from "#page/waterfall.js";

if (document.getElementById("spans")) mountWaterfalls();
// Without blocked time the template leaves the views out.
if (data.blocked > 0) {
  mountFindings();
  mountBar();
  mountChart();
  mountLanes();
  mountBrush();
  mountFlames();
  mountTree();
  mountLocks();
  mountLongest();
}
document.body.classList.add("ready");
