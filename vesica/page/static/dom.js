// Builds elements. Strings always become text, never markup.

export const $ = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => [children].flat(3).filter((child) => child || child === 0);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const shown = new WeakMap();

/** Rebuild a part only when what it shows has changed, so that a button stays under the finger. */
export function show(element, facts, build = () => facts) {
  const key = JSON.stringify([facts]);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  element.replaceChildren(...present(build()));
}
