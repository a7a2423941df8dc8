// Finding and making elements. Names only ever enter the page as text nodes.

export const find = (selector) => document.querySelector(selector);
export const findAll = (selector) => [...document.querySelectorAll(selector)];

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const shown = new WeakMap();

/** Give a parent new children only if their `content` has changed, since that would lose the focus or a click. */
export function fill(parent, content, children) {
  const key = JSON.stringify(content);
  if (shown.get(parent) !== key) parent.replaceChildren(...children());
  shown.set(parent, key);
}

/** Show a message over the picture until it is closed, or with no text close it. */
export function notify(text = "", { isWarning = true } = {}) {
  find("#notice").classList.toggle("plain", !isWarning);
  find("#notice p").textContent = text;
  find("#notice").hidden = !text;
}
