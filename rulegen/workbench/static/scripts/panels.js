// The parts of the page that the server renders. Its templates escape whatever users wrote.

export const byId = (id) => document.getElementById(id);

const lastShown = new Map();

export const show = (id, html) => prepare(id, html)();

/**
 * Works out how to show this HTML in a panel, and gives a function that does so.
 * Only what differs is changed, which spares layout and keeps the scroll position and the focus.
 */
export function prepare(id, html) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  const basis = lastShown.get(id);
  const steps = [];
  plan(byId(id), content, steps);
  return () => {
    if (lastShown.get(id) !== basis) return show(id, html);
    lastShown.set(id, Symbol());
    for (const step of steps) step();
  };
}

function plan(parent, wanted, steps) {
  const [shown, fresh] = [[...parent.childNodes], [...wanted.childNodes]];
  for (const surplus of shown.slice(fresh.length)) steps.push(() => surplus.remove());
  for (const [place, node] of fresh.entries()) {
    const old = shown[place];
    if (!old) steps.push(() => parent.append(node));
    else if (old.isEqualNode(node)) continue;
    else if (old.nodeName !== node.nodeName) steps.push(() => old.replaceWith(node));
    else if (!old.tagName) steps.push(() => (old.data = node.data));
    else {
      for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
        const value = node.getAttribute(name);
        if (value === null) steps.push(() => old.removeAttribute(name));
        else if (value !== old.getAttribute(name)) steps.push(() => old.setAttribute(name, value));
      }
      plan(old, node, steps);
    }
  }
}

/** Calls the handler with the nearest element that matches, for any click within the parent. */
export function onClick(parent, selector, handler) {
  parent.addEventListener("click", ({ target }) => {
    const element = target.closest(selector);
    if (element) handler(element);
  });
}

/** Each action is run by a click on any element whose `data-do` is its name. */
export function onActions(actions) {
  for (const [name, act] of Object.entries(actions)) {
    onClick(document.body, `[data-do=${name}]`, act);
  }
}

/** Sets the controls within the parent that these values name. */
export function fillIn(parent, values) {
  for (const control of parent.querySelectorAll("input, select")) {
    if (control.name in values) control.value = values[control.name];
  }
}
