// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

const SVG_TAGS = ["svg", "line", "circle", "text"];

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** An attribute or a child that is false, null or undefined is left out. */
export function element(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

export const classes = (flags) =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");

/**
 * Makes an element's children equal to these, and keeps the nodes that can stay. So drawing never
 * swallows a click that has begun, and never moves the focus or closes a menu.
 */
export function fill(id, ...children) {
  matchChildren(byId(id), element("div", {}, children));
}

function matchChildren(node, model) {
  const wanted = [...model.childNodes];
  while (node.childNodes.length > wanted.length) node.lastChild.remove();
  wanted.forEach((child, index) => {
    const existing = node.childNodes[index];
    if (!existing) node.append(child);
    else if (existing.nodeName !== child.nodeName) existing.replaceWith(child);
    else if (!existing.isEqualNode(child)) match(existing, child);
  });
}

function match(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice.
    if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  matchChildren(node, model);
}

/** Fills a menu from [value, text] pairs. */
export function fillMenu(id, options, chosen) {
  fill(
    id,
    options.map(([value, text]) => element("option", { value }, text)),
  );
  if (byId(id).value !== chosen) byId(id).value = chosen;
}
