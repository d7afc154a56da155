// Building elements. A string is always text: nothing here, or anywhere else, parses markup.

const SVG = "http://www.w3.org/2000/svg";

/** h("button.button.primary", { onclick, "aria-label": "Send" }, "text", node, [more]) */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

/** As `h`, for SVG. */
export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

/** Replace an element's children. Lists are flattened; null, undefined and false are left out. */
export function fill(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (present(child) && child !== "") content.append(child);
  element.replaceChildren(content);
  return element;
}

/** `update(...values)` fills the element with `draw(...values)`, but only if they have changed. */
export function redrawing(element, draw) {
  let drawnFrom;
  function update(...values) {
    if (drawnFrom !== (drawnFrom = JSON.stringify(values))) fill(element, draw(...values));
  }
  return { element, update };
}

export const $ = (selector, within = document) => within.querySelector(selector);

const present = (value) => value !== null && value !== undefined && value !== false;

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else if (name.startsWith("aria-") && typeof value === "boolean") element.setAttribute(name, value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, rest);
}

// The content security policy refuses a style attribute, but not this.
function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}
