// Elements are only ever built from nodes and text, so a name can never become markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A caption above a point of the picture, given in fractions. */
export function label(text, kind, [x, y]) {
  const element = html("span", { class: kind }, text);
  element.style.setProperty("--x", Math.min(1, Math.max(0, x)));
  element.style.setProperty("--y", y);
  return element;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const NOTICE_MS = 7000;
let noticeTimer;

export function notify(text, undo) {
  const notice = byId("notice");
  const dismiss = () => (notice.hidden = true);
  notice.replaceChildren(text);
  if (undo) notice.append(html("button", { click: () => (dismiss(), undo()) }, "Undo"));
  notice.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(dismiss, NOTICE_MS);
}
