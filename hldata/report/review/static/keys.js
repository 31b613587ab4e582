// Clicks and keys. One gesture makes at most one decision, and typing makes none.
import { byId } from "./dom.js";

const TYPED_IN = "input:not([type=checkbox]), select, textarea";

function nameOf({ key, ctrlKey, metaKey, shiftKey }) {
  const plain = key === " " ? "space" : key.toLowerCase();
  if (ctrlKey || metaKey) return `ctrl+${plain}`;
  return shiftKey && plain.startsWith("arrow") ? `shift+${plain}` : plain;
}

const buttonFor = (name) =>
  [...document.querySelectorAll("[data-keys]")].find(
    (each) => each.dataset.keys.split(" ").includes(name) && each.checkVisibility(),
  );

// `keysNow` gives the keys that have no button.
export function listen(keysNow, isSuspended) {
  addEventListener("keydown", (event) => {
    if (!event.key || event.altKey || isSuspended()) return;
    const name = nameOf(event);
    if (event.target.matches(TYPED_IN)) {
      const isDone = name === "escape" || (name === "enter" && event.target.matches("input"));
      if (isDone) byId("grid").focus();
      return;
    }
    if (name === "enter" && event.target.matches("button")) return event.repeat && event.preventDefault();
    const [button, action] = [buttonFor(name), keysNow()[name]];
    if (button || action) event.preventDefault();
    if (action) action();
    else if (button && !(event.repeat && "once" in button.dataset)) button.click();
  });

  // The second click of a double-click would fall on the next shot, or on a dialog that the first has opened.
  const swallowRepeat = (event) => {
    if (event.detail < 2 || !event.target.closest("[data-once], dialog button")) return;
    event.stopPropagation();
    event.preventDefault();
  };
  addEventListener("click", swallowRepeat, { capture: true });

  // A clicked button takes no focus, so Enter does not repeat it.
  addEventListener("mousedown", (event) => {
    if (!event.target.closest("[data-do], [data-view]")) return;
    event.preventDefault();
    document.activeElement.blur();
  });
}
