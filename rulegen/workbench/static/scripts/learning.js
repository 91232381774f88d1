// The page on which the user says what to learn from the table, and waits for the rules.

import { showAlert } from "./alerts.js";
import { byId, onActions, onClick, show } from "./panels.js";
import { ask, oneAtATime, sleep } from "./server.js";
import { state } from "./state.js";

const PROGRESS_INTERVAL_MS = 300;

/** `onClosed` is called when the editor comes back into view. */
export function learningPage(editor, file, onClosed) {
  const form = byId("learning");
  let isStale = false; // whether a control has changed since the form was asked for

  const refresh = oneAtATime(async () => {
    if (form.hidden) return;
    isStale = false;
    const { html } = await ask("choices", { text: editor.text, choices: state.choices });
    if (isStale) return; // it would set the control back
    show("choices", html);
    form.reset(); // to the values that the server has just sent
    byId("choices").ariaBusy = false;
  });

  function choose({ name, type, value, checked }) {
    const tick = checked ? "yes" : "no";
    state.choices = { ...state.choices, [name]: type === "checkbox" ? tick : value };
    byId("choices").ariaBusy = isStale = true;
    byId("refusal").hidden = true;
  }

  function reveal(isOpen) {
    state.isFormOpen = isOpen;
    form.hidden = !isOpen;
    document.querySelector("main").hidden = isOpen;
    if (isOpen) refresh();
    else onClosed();
  }

  async function showProgress() {
    const began = performance.now();
    while (state.learning) {
      const { step } = await ask("progress");
      byId("step").textContent = step;
      byId("elapsed").textContent = `${Math.round((performance.now() - began) / 1000)} s`;
      await sleep(PROGRESS_INTERVAL_MS);
    }
  }

  function setLearning(request) {
    state.learning = request;
    form.ariaBusy = byId("choices").inert = byId("learn").disabled = request !== null;
    byId("progress").hidden = request === null;
  }

  function setLearned(learned) {
    state.learned = learned;
    showAlert("learned", Boolean(learned?.isWaiting));
  }

  function takeLearned({ text }) {
    setLearned({ text, isWaiting: false });
    state.view = { ...state.view, shows_estimate: true };
    editor.text = text;
    file.saveIfNew();
  }

  async function learn(request) {
    byId("refusal").hidden = true;
    setLearning(request);
    showProgress();
    try {
      const { text } = await ask("learn", request);
      // Rules that were learned and left as they were are no one's work.
      const hasOwnWork = file.isEdited() && ![state.learned?.text, text].includes(editor.text);
      if (hasOwnWork) setLearned({ text, isWaiting: true });
      else takeLearned({ text });
      setLearning(null);
      reveal(false);
    } catch (refusal) {
      // A reload also ends the request, and the new page then makes it again.
      if (refusal.kind !== "other") throw refusal;
      const textContent = `No rules were learned: ${refusal.message}.`;
      Object.assign(byId("refusal"), { textContent, hidden: false });
      setLearning(null);
      reveal(true);
    }
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    learn({ text: editor.text, choices: state.choices });
  });
  form.addEventListener("input", ({ target }) => {
    choose(target);
    // Filling in the figure of an aim chooses that aim.
    const aim = target.closest(".option")?.querySelector("[type=radio]");
    if (aim) choose(Object.assign(aim, { checked: true }));
  });
  form.addEventListener("change", refresh);
  onClick(byId("choices"), "button[name]", (button) => {
    choose(button);
    refresh();
  });
  onActions({
    openLearning: () => reveal(true),
    closeLearning: () => reveal(false),
    takeLearned: () => takeLearned(state.learned),
    dropLearned: () => setLearned(null),
  });
  editor.addEventListener("edit", refresh);

  setLearned(state.learned);
  if (state.isFormOpen ?? !editor.text.trim()) reveal(true);
  if (state.learning) learn(state.learning);
  return { refresh };
}
