// Selects a range of time over the chart and the lanes, by dragging or with the arrow keys.

import { holdersAt } from "#page/chart.js";
import { data } from "#page/data.js";
import { byId, el, onKey } from "#page/dom.js";
import { lanesAt } from "#page/lanes.js";
import { across, rangeLabel, sliceAt, sliceStart } from "#page/slices.js";
import { hideTooltip, showTooltip } from "#page/tooltip.js";
import { follow, selectRange, view } from "#page/view.js";

/** A press that moves fewer pixels is a click, which clears the range. */
const DRAG_PIXELS = 3;
const KEY_STEPS = 20;

/** @param {Times | null} range */
function drawBrush(range) {
  const brush = byId("brush");
  brush.hidden = range === null;
  if (!range) return;
  brush.style.left = across(range.from);
  brush.style.width = across(range.to - range.from);
}

/** @param {number} x */
function sliceUnder(x) {
  const { left, width } = byId("chart").getBoundingClientRect();
  return sliceAt(((x - left) / width) * data.duration);
}

/**
 * @param {number} x
 * @param {number} otherX
 */
function rangeBetween(x, otherX) {
  return {
    from: sliceStart(sliceUnder(Math.min(x, otherX))),
    to: sliceStart(sliceUnder(Math.max(x, otherX)) + 1),
  };
}

/**
 * The plot that an event is on, unless it is on a button there.
 * @param {PointerEvent} event
 */
function plotUnder({ target }) {
  return target instanceof Element && !target.closest("button") ? target.closest(".track, #chart") : null;
}

/** @param {PointerEvent} event */
function describeSlice(event) {
  const under = plotUnder(event);
  if (!under) return hideTooltip();
  const slice = sliceUnder(event.clientX);
  const thread = under.parentElement?.dataset.thread;
  showTooltip(event.clientX, event.clientY, [
    el("b", {}, rangeLabel(rangeBetween(event.clientX, event.clientX))),
    ...(thread ? lanesAt(slice, Number(thread)) : [...holdersAt(slice), ...lanesAt(slice)]),
  ]);
}

/** @param {HTMLElement} area */
function listenToPointer(area) {
  /** @type {number | null} */
  let pressedAt = null;
  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !plotUnder(event)) return;
    pressedAt = event.clientX;
    area.setPointerCapture(event.pointerId);
    hideTooltip();
  });
  area.addEventListener("pointermove", (event) => {
    if (pressedAt === null) describeSlice(event);
    else drawBrush(rangeBetween(pressedAt, event.clientX));
  });
  area.addEventListener("pointerup", ({ clientX }) => {
    if (pressedAt === null) return;
    selectRange(Math.abs(clientX - pressedAt) < DRAG_PIXELS ? null : rangeBetween(pressedAt, clientX));
  });
  area.addEventListener("lostpointercapture", () => {
    pressedAt = null;
    drawBrush(view.range);
  });
  area.addEventListener("pointerleave", hideTooltip);
}

/**
 * Moves the range, or only its end. Without a range, it starts one at the beginning.
 * @param {1 | -1} direction
 * @param {boolean} resize
 */
function nudge(direction, resize) {
  const step = sliceStart(Math.ceil(data.slices / KEY_STEPS));
  if (!view.range) return selectRange({ from: 0, to: step });
  const { from, to } = view.range;
  const least = resize ? Math.min(0, from + data.sliceLength - to) : -from;
  const shift = Math.min(data.duration - to, Math.max(least, direction * step));
  selectRange({ from: resize ? from : from + shift, to: to + shift }, true);
}

export function mountBrush() {
  listenToPointer(byId("plots"));
  byId("chart").addEventListener("keydown", (event) =>
    onKey(event, {
      ArrowLeft: () => nudge(-1, event.shiftKey),
      ArrowRight: () => nudge(1, event.shiftKey),
    }),
  );
  follow(() => drawBrush(view.range));
}
