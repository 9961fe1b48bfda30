// What the user has selected. Every view shows the blocked time that matches it.

/** @type {Filter} */
export const selection = { range: null, choices: new Map() };

/** @type {(() => void)[]} */
const views = [];

/**
 * Draws a view now, and again after each change of the selection.
 * @param {() => void} draw
 */
export function follow(draw) {
  views.push(draw);
  draw();
}

/**
 * The selection without the choices that a view makes itself, since it must go on showing the
 * alternatives.
 * @param {Dimension[]} dimensions
 * @returns {Filter}
 */
export function selectionBesides(...dimensions) {
  const choices = [...selection.choices].filter(([dimension]) => !dimensions.includes(dimension));
  return { range: selection.range, choices: new Map(choices) };
}

/** @param {Slices | null} range */
export function selectRange(range) {
  selection.range = range;
  redraw();
}

/**
 * @param {Dimension} dimension
 * @param {Choice | null} choice
 */
export function choose(dimension, choice) {
  if (choice) selection.choices.set(dimension, choice);
  else selection.choices.delete(dimension);
  redraw();
}

/**
 * @param {Dimension} dimension
 * @param {Set<number>} ids
 */
export function isChosen(dimension, ids) {
  const chosen = selection.choices.get(dimension)?.ids;
  return chosen?.size === ids.size && [...ids].every((id) => chosen.has(id));
}

/**
 * Makes a choice, or takes it back if it is the current one.
 * @param {Dimension} dimension
 * @param {Choice} choice
 */
export function toggle(dimension, choice) {
  choose(dimension, isChosen(dimension, choice.ids) ? null : choice);
}

export function clearSelection() {
  selection.range = null;
  selection.choices.clear();
  redraw();
}

/** Views change their height, so this scrolls to keep the one in use where it is. */
function redraw() {
  const card = document.activeElement?.closest(".card");
  const top = card?.getBoundingClientRect().top ?? 0;
  for (const draw of views) draw();
  if (card) scrollBy(0, card.getBoundingClientRect().top - top);
}
