// Colours the findings, which the template has already written, and links them to the views.

import { CAUSE } from "#page/aspects.js";
import { causeOf, data } from "#page/data.js";
import { byId } from "#page/dom.js";
import { LAYERS, layerOfCause } from "#page/palette.js";
import { change, clearing } from "#page/view.js";

export function mountFindings() {
  const causes = new Map(data.sites.map((_, site) => [CAUSE.keyOf(site), causeOf(site)]));
  for (const finding of byId("findings").querySelectorAll("[data-cause]")) {
    const cause = finding.getAttribute("data-cause") ?? "";
    const [frame, link] = [causes.get(cause), finding.querySelector("button")];
    if (frame === undefined || !link) continue;
    finding.classList.add(LAYERS[layerOfCause(frame)].tone);
    link.hidden = false;
    link.addEventListener("click", () => {
      change({ ...clearing(), [CAUSE.name]: cause });
      byId("flames").scrollIntoView();
      byId("flames").focus({ preventScroll: true });
    });
  }
}
