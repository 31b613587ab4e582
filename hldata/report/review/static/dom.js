// Small helpers for building the page.
export const byId = (id) => document.getElementById(id);

// Children that are strings become text, never markup. Those that are empty are left out.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, label);

export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export const words = (code) => code.replaceAll("_", " ");
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
export const toggled = (list, item) => (list.includes(item) ? list.filter((each) => each !== item) : [...list, item]);

// The folders give way first where there is no room.
export function path(name) {
  const cut = name.lastIndexOf("/") + 1;
  const parts = [element("span", { className: "soft" }, name.slice(0, cut)), element("b", {}, name.slice(cut))];
  return element("span", { className: "path", title: name }, ...parts);
}

// A banner that stays until it is closed or replaced.
export function notify(text, { isError = false, extra = null } = {}) {
  const close = button("✕", () => notify(""), { ariaLabel: "Close", className: "end" });
  byId("notice").replaceChildren(...[element("span", {}, text), extra, close].filter(Boolean));
  byId("notice").classList.toggle("error", isError);
  byId("notice").hidden = !text;
}
