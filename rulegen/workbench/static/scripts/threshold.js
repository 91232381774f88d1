// The slider for a score's threshold. Moving it edits the number in the text, and nothing else.

import { byId } from "./panels.js";

const NUMBER = /^[-+]?[\d.]+([eE][-+]?\d+)?/;
const DIRECTIONS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 };

export function thresholdSlider(editor, figures) {
  const panel = byId("threshold");

  /** Writes the slider's value over the number in the text, if that is wanted, and says so. */
  function write(slider, isWanted = () => true) {
    const from = editor.place(...JSON.parse(slider.dataset.place));
    const written = editor.text.slice(from).match(NUMBER)?.[0];
    // The place is known only for the text that the figures are for.
    if (!written || !editor.text.startsWith(figures.runnable().slice(0, from))) return false;
    if (!isWanted(Number(written))) return false;
    editor.replace(from, from + written.length, slider.value);
    return true;
  }

  panel.addEventListener("input", ({ target }) => write(target));
  // A slider rounds a typed 12.5 to 13. In that direction, the rounding is the first step.
  panel.addEventListener("keydown", (event) => {
    const { target: slider, key } = event;
    const isAhead = (written) => DIRECTIONS[key] * (slider.value - written) > 0;
    if (slider.id === "slider" && write(slider, isAhead)) event.preventDefault();
  });

  // Once it has been moved, a slider no longer follows its `value` attribute by itself.
  return {
    follow() {
      const slider = panel.querySelector("input");
      if (slider) slider.value = slider.defaultValue;
    },
  };
}
