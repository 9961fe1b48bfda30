// The one tooltip, shown for the pointer and for keyboard focus alike.

import { byId } from "#page/dom.js";

const MARGIN = 14;

/**
 * @param {number} x
 * @param {number} y
 * @param {(Node | string)[]} content
 */
export function showTooltip(x, y, content) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = x + MARGIN + width < innerWidth ? x + MARGIN : x - MARGIN - width;
  const top = y + MARGIN + height < innerHeight ? y + MARGIN : y - MARGIN - height;
  tooltip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * @param {HTMLElement} element
 * @param {() => (Node | string)[]} describe
 */
export function withTooltip(element, describe) {
  element.addEventListener("pointermove", (event) => showTooltip(event.clientX, event.clientY, describe()));
  element.addEventListener("focus", () => {
    const { left, bottom } = element.getBoundingClientRect();
    if (element.matches(":focus-visible")) showTooltip(left, bottom - MARGIN / 2, describe());
  });
  element.addEventListener("pointerleave", hideTooltip);
  element.addEventListener("blur", hideTooltip);
  return element;
}
