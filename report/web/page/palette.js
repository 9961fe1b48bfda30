// The worst holders each keep one colour throughout the page. Charts and bars stack them as layers.

import { OTHER, causeOf, data, isHandOff } from "#page/data.js";
import { el } from "#page/dom.js";
import { EVERYTHING, blockedBy, layersBy, sumOf } from "#page/query.js";

/** As many as tones.css has. */
const HUES = 6;
const GREYS = 2;

const causes = blockedBy("holder", EVERYTHING, causeOf).filter(({ key }) => key !== OTHER);
const worst = causes.filter(({ id }) => !data.sites[id].holderless).slice(0, HUES);
const holderless = causes.filter(({ id }) => data.sites[id].holderless);

/** Each layer's frame, and the CSS class that sets `--tone` to its colour. */
export const LAYERS = [
  ...worst.map(({ key }, rank) => ({ frame: key, tone: `tone-${rank}` })),
  { frame: OTHER, tone: "tone-other" },
  ...holderless
    .filter(({ id }) => !isHandOff(id))
    .map(({ key }, rank) => ({ frame: key, tone: `tone-grey-${rank % GREYS}` })),
  ...holderless.filter(({ id }) => isHandOff(id)).map(({ key }) => ({ frame: key, tone: "tone-handoff" })),
];

/** The layer of the holders that have no colour of their own. */
export const OTHER_LAYER = worst.length;

/** @param {number} frame */
export function layerOfCause(frame) {
  const layer = LAYERS.findIndex((candidate) => candidate.frame === frame);
  return layer < 0 ? OTHER_LAYER : layer;
}

export const layerOfSite = data.sites.map((_, site) => layerOfCause(causeOf(site)));

/** @param {number} layer */
export function swatch(layer) {
  return el("i", { class: `swatch ${LAYERS[layer].tone}` });
}

/**
 * Makes bars of blocked time that are split by holder.
 * @param {Dimension} dimension
 * @param {Filter} filter
 * @returns {(ids: number[], width: number) => HTMLElement} The bar of some ids; a width of 1 fills it.
 */
export function blameBars(dimension, filter) {
  const layersOf = layersBy(dimension, filter, layerOfSite, LAYERS.length);
  return (ids, width) => {
    const times = layersOf(ids);
    const pieces = times.flatMap((time, layer) =>
      time > 0
        ? [el("i", { class: LAYERS[layer].tone, style: `width:${(100 * width * time) / sumOf(times)}%` })]
        : [],
    );
    return el("span", { class: "bar" }, ...pieces);
  };
}
