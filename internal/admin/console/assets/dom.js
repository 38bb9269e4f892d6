// Everything on the page is built here from nodes. Text from the gateway is only ever a text node or an attribute.

const svgTags = new Set(["svg", "path"]);

/** Builds an element from "tag.class.class", optional attributes, and children. Empty children are left out. */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      // The content policy forbids a style attribute, but not setting properties.
      if (name === "style") Object.assign(node.style, value);
      else node.setAttribute(name, value);
    }
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Replaces an element's content. It keeps the keyboard's focus, and waits while the reader has text selected there. */
export function show(id, ...children) {
  const target = document.getElementById(id);
  const fresh = target.cloneNode();
  fresh.append(...present(children));
  const selection = getSelection();
  if (fresh.isEqualNode(target) || (!selection.isCollapsed && target.contains(selection.anchorNode))) return;
  const focused = target.contains(document.activeElement) && document.activeElement.href;
  target.replaceChildren(...fresh.childNodes);
  if (focused) [...target.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

export const badge = (tone, text) => el(`span.badge.${tone}`, text);

export const empty = (text) => el("p.empty", text);

/** The address of the page with a namespace, and perhaps a topic, chosen. */
export const linkTo = (namespace, topic) => "#" + new URLSearchParams(topic ? { namespace, topic } : { namespace });
