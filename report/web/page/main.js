// Starts the page. report/src/share/html/assets.rs joins these modules into one script.

import { mountBrush } from "./brush.js";
import { mountChart } from "./chart.js";
import { mountChips } from "./chips.js";
import { data } from "./data.js";
import { mountFindings } from "./findings.js";
import { mountFlames } from "./flame.js";
import { mountLanes } from "./lanes.js";
import { mountLocks } from "./locks.js";
import { mountLongest } from "./longest.js";
import { mountTree } from "./tree.js";

// Without blocked time the template leaves the views out.
if (data.blocked > 0) {
  mountFindings();
  mountChips();
  mountChart();
  mountLanes();
  mountBrush();
  mountFlames();
  mountTree();
  mountLocks();
  mountLongest();
}
