// Making elements. The user's text only ever enters the page as text nodes and attribute values.

const OVERRIDES = /[\u202a-\u202e\u2066-\u2069]/g; // they would turn the other words around

export function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export function described(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// The key is drawn, and told to a screen reader apart from the name.
export function button(key, name, onClick) {
  const node = make("button", "", make("bdi", "", plain(name)));
  if (key) {
    node.prepend(described(make("kbd", "", key), { "aria-hidden": true }));
    node.setAttribute("aria-keyshortcuts", /^[A-Z]$/.test(key) ? `Shift+${key}` : key);
  }
  node.addEventListener("click", onClick);
  return node;
}

export function plain(word) {
  return word.replace(OVERRIDES, "");
}

export function range(start, end) {
  return Array.from({ length: Math.max(end - start, 0) }, (_, j) => start + j);
}

// Whether a line of it is on the screen, with nothing in front of it.
export function isVisible(node) {
  return [...node.getClientRects()].some(({ x, y, width, height }) =>
    node.closest(".alcore").contains(document.elementFromPoint(x + width / 2, y + height / 2)),
  );
}
