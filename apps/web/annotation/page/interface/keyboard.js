// Keys. Most press the button that names them in its data-keys attribute.

import { find, findAll } from "./elements.js";

export function listenToKeys(session, gestures) {
  const stepObject = (step) =>
    session.select(() => {
      const place = session.objects.indexOf(session.activeObject);
      return session.objects.at(place < 0 ? Math.min(step, 0) : (place + step) % session.objects.length)?.id;
    });
  const remove = () => session.edit(() => (session.activeObject || session.suggestion) && { kind: "delete" });
  const others = {
    " ": () => gestures.holdSpace(true),
    "[": () => gestures.resizeBrush(-1),
    "]": () => gestures.resizeBrush(1),
    c: () => find("#category").select(),
    ArrowUp: () => stepObject(-1),
    ArrowDown: () => stepObject(1),
    Delete: remove,
    Backspace: remove,
  };

  addEventListener("keydown", (event) => {
    if (isForTheFocus(event)) return;
    const key = nameOf(event);
    if (gestures.isDragging) return key === "Escape" && gestures.cancel();
    const answers = (button) => button.dataset.keys.split(" ").includes(key) && button.offsetParent;
    const button = findAll("[data-keys]").find(answers);
    if (!button && !others[key]) return;
    event.preventDefault();
    if (button) button.click();
    else others[key]();
  });
  addEventListener("keyup", (event) => event.key === " " && gestures.holdSpace(false));
  addEventListener("blur", () => gestures.holdSpace(false));
  // A control that keeps the focus after a mouse click would take Space and Enter for itself.
  addEventListener("click", ({ detail, target }) => detail && target.closest("button, :is(#brush, nav) input")?.blur());
}

function isForTheFocus({ target, key }) {
  if (target.matches("[type=text]") || find("#downloads").matches(":popover-open")) return true;
  if (target.matches("[type=range]")) return key.startsWith("Arrow");
  return target.matches("button, input") && (key === " " || key === "Enter");
}

function nameOf({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const name = key.length === 1 ? key.toLowerCase() : key;
  if (altKey) return name === "[" || name === "]" ? name : ""; // many layouts type these with AltGr
  return ctrlKey || metaKey ? `Control+${shiftKey ? "Shift+" : ""}${name}` : name;
}
