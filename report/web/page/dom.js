// Builds elements. Strings always become text nodes, so a name from a trace is never markup.

/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Attributes} attributes
 * @param {(event: MouseEvent) => void} action
 * @param {(Node | string)[]} children
 */
export function button(attributes, action, ...children) {
  const made = el("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * A name that is never cut. Where it is too long for its line, it wraps between its words.
 * @param {string} name
 * @param {Attributes} attributes
 */
export function breakable(name, attributes = {}) {
  const words = name.split(/(?<=[.$/_])(?=\D)/).flatMap((word) => [el("wbr"), word]);
  return el("span", { class: "breakable", ...attributes }, ...words.slice(1));
}

/**
 * Replaces a container's content. Focus goes to the new element with the same `data-key` as the
 * one that had it, or else to the first, so that redrawing never throws a keyboard user back to the
 * top of the page.
 * @param {HTMLElement} container
 * @param {(Node | string)[]} children
 */
export function refill(container, children) {
  const active = document.activeElement;
  const key = container.contains(active) ? active?.closest("[data-key]")?.getAttribute("data-key") : null;
  container.replaceChildren(...children);
  if (key) {
    const successor =
      container.querySelector(`[data-key="${CSS.escape(key)}"]`) ??
      container.querySelector("[data-key]:not(:disabled)");
    if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  }
}

/**
 * Makes whichever item has focus the container's only tab stop; arrow keys reach the others.
 * @param {HTMLElement} container
 */
export function keepOneTabStop(container) {
  container.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLElement) || target === container) return;
    container.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    target.tabIndex = 0;
  });
}

/**
 * Runs the action for a pressed key, if there is one, in place of what the browser would do.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => void>} actions
 */
export function onKey(event, actions) {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

/** @param {string} message */
export function emptyNote(message) {
  return el("p", { class: "empty" }, message);
}
