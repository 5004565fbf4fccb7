// Building elements. A string always becomes a text node, so nothing that a user wrote is ever parsed as markup.

/** `h("a.button", {href}, "Open")`. The properties are optional, and are those of the DOM, not attributes. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
  }
  return fill(element, children);
}

/** Replaces the children. Lists are flattened, and null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** As `fill`, for content that changes by itself: the link or button that had the focus gets it back. */
export function refill(element, ...children) {
  const identity = (control) => control.href ?? control.textContent;
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  fill(element, children);
  if (focused) [...element.querySelectorAll("a, button")].find((control) => identity(control) === focused)?.focus();
}
