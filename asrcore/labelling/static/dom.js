// Every string reaches the page as a text node, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** Put a message in an element, or hide the element if there is none. */
export function say(id, message) {
  $(id).textContent = message;
  $(id).hidden = !message;
}
