// Colours the findings, which the template has already written, and links them to the views.

import { sitesOf, shortFrame } from "#page/data.js";
import { byId } from "#page/dom.js";
import { toneOf } from "#page/palette.js";
import { choose, clearSelection } from "#page/selection.js";

export function mountFindings() {
  for (const element of byId("findings").querySelectorAll("[data-method]")) {
    const method = Number(element.getAttribute("data-method"));
    element.classList.add(toneOf(method));
    if (!(element instanceof HTMLButtonElement)) continue;
    element.addEventListener("click", () => {
      clearSelection();
      choose("holder", { label: shortFrame(method), ids: sitesOf(method) });
      byId("flames").scrollIntoView();
      byId("flames").focus({ preventScroll: true });
    });
  }
}
