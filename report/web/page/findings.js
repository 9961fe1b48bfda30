// Colours the findings, which the template has already written, and links them to the views.

import { CAUSE, LOCKS } from "#page/aspects.js";
import { data } from "#page/data.js";
import { breakable, byId } from "#page/dom.js";
import { LAYERS, layerOfSite } from "#page/palette.js";
import { change, clearing } from "#page/view.js";

/**
 * @param {HTMLElement} link
 * @param {import("#page/aspects.js").Chooser} chooser
 * @param {string} key
 */
function activate(link, chooser, key) {
  link.hidden = false;
  link.addEventListener("click", () => {
    change({ ...clearing(), [chooser.name]: key });
    byId("flames").scrollIntoView();
    byId("flames").focus({ preventScroll: true });
  });
}

export function mountFindings() {
  for (const title of byId("findings").querySelectorAll(".title")) {
    title.replaceChildren(breakable(title.textContent ?? ""));
  }
  for (const link of byId("findings").querySelectorAll("button")) {
    const group = data.groups.findIndex(({ family }) => String(family) === link.dataset.family);
    if (group >= 0) activate(link, LOCKS, LOCKS.keyOf(group));
    const site = data.sites.findIndex((_, id) => CAUSE.keyOf(id) === link.dataset.cause);
    if (site < 0) continue;
    activate(link, CAUSE, CAUSE.keyOf(site));
    link.closest("li")?.classList.add(LAYERS[layerOfSite[site]].tone);
  }
}
