// Turns keys, clicks and forms into named actions. One press or one double click gives one verdict.

import { becomeWriter } from "./store.js";

const REPEATABLE = ["gap", "undo"];
const TYPING = "input, select, textarea";
const PRESSABLE = "button, summary, a";

/**
 * `act(name, argument, isSlip)` does an action, unless it is the second half of a double click.
 * `actionOfKey` names the action that a key has in this view.
 */
export function listenForInput(act, actionOfKey) {
  for (const type of ["focus", "keydown", "pointerdown"]) addEventListener(type, becomeWriter, { capture: true });

  addEventListener("keydown", (event) => {
    const key = keyOf(event);
    if (event.target.matches(TYPING)) {
      const isDone = key === "Escape" || (key === "Enter" && event.target.id === "annotator");
      if (isDone && !event.isComposing) event.target.blur();
      return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (["Space", "Enter"].includes(key) && event.target.matches(PRESSABLE)) {
      if (event.repeat) event.preventDefault();
      return;
    }
    const name = actionOfKey(key);
    if (!name) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("Arrow")) act(name);
  });

  let lastClicked = null;
  addEventListener("click", (event) => {
    const control = gapUnder(event) ?? event.target.closest("[data-do]");
    // After a click, Space and Enter go to the sample again. Somebody who uses Tab keeps their place.
    if (event.detail && document.activeElement.matches(PRESSABLE)) document.activeElement.blur();
    if (!control) return;
    const { do: name, argument } = control.dataset;
    const isSlip = event.detail > 1 && !(name === lastClicked && REPEATABLE.includes(name));
    if (!isSlip) lastClicked = name;
    act(name, argument, isSlip);
  });

  addEventListener("submit", (event) => {
    event.preventDefault();
    act(event.target.dataset.submit);
  });
  addEventListener("input", ({ target }) => target.dataset.input && act(target.dataset.input, target.value));
  addEventListener("change", ({ target }) => {
    if (!target.dataset.change) return;
    target.blur();
    act(target.dataset.change, target.value);
  });
}

/** With an input method on, `key` is "Process" or a Chinese character, and only the physical key is known. */
function keyOf({ key = "", code = "" }) {
  if (/^[a-z0-9]$/i.test(key)) return key.toUpperCase();
  return code.replace(/^(Key|Digit|Numpad)/, "") || (key === " " ? "Space" : key);
}

/** A click on a character goes to the gap on its nearer side, however narrow the character is. */
function gapUnder({ target, clientX }) {
  if (!target.matches(".piece")) return null;
  const { left, width } = target.getBoundingClientRect();
  const index = Number(target.dataset.index) - (clientX < left + width / 2 ? 1 : 0);
  return target.closest(".cuts").querySelector(`.gap[data-argument="${index}"]`);
}
