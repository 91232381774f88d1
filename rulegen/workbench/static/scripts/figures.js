// Keeps the figures in step with the text.

import { byId, onClick, prepare } from "./panels.js";
import { ask, oneAtATime, sleep } from "./server.js";
import { state } from "./state.js";

// Nothing changes until typing pauses for this long, or every half-typed word would be an error.
export const TYPING_DELAY_MS = 200;

/** `onSettled` gets the errors in the text, if it has any, once the figures have caught up. */
export function liveFigures(editor, onSettled) {
  let typedAt = -Infinity;
  let isQuick = true;
  let runnable = null; // the revision that the figures on show are for

  const untilPause = () => typedAt + TYPING_DELAY_MS - performance.now();

  /** The errors in the text if it has any, and a function that shows its figures. */
  async function figuresOf(text) {
    const request = { text, ...state.view, is_shown: byId("figures").checkVisibility() };
    const { errors, panels = {} } = await ask("figures", request);
    const ready = Object.entries(panels).map(([id, html]) => prepare(id, html));
    return { errors, hasPanels: ready.length > 0, show: () => ready.forEach((show) => show()) };
  }

  const refresh = oneAtATime(async () => {
    // A quick answer is worked out during the pause. A slow one would only hold up the next.
    while (!isQuick && untilPause() > 0) await sleep(untilPause());
    const [text, chosen] = [editor.text, state.view];
    const began = performance.now();
    const { errors, hasPanels, show } = await figuresOf(text);
    isQuick = performance.now() - began < 2 * TYPING_DELAY_MS;
    while (text === editor.text && untilPause() > 0) await sleep(Math.min(untilPause(), 20));
    if (text !== editor.text) return;
    if (chosen !== state.view) return void refresh();
    show();
    revealEditedRule();
    byId("stale").hidden = !errors;
    byId("figures").ariaBusy = false;
    if (hasPanels) runnable = editor.revision;
    onSettled(errors);
  });

  async function choose(change) {
    const [revision, chosen] = [runnable, (state.view = { ...state.view, ...change })];
    const { show } = await figuresOf(revision.text);
    if (revision.text !== runnable.text || chosen !== state.view) return;
    show();
    const turned = "rules_from" in change ? "rules" : "rows";
    byId(turned).querySelector(".body")?.scrollTo({ top: 0 });
  }

  editor.addEventListener("edit", ({ detail }) => {
    if (detail.isTyped) typedAt = performance.now();
    state.view = { ...state.view, edited_line: editor.line, rules_from: null };
    byId("figures").ariaBusy = true;
    refresh();
  });
  byId("rules").addEventListener("input", ({ target }) => {
    choose({ search: target.value, rules_from: 0 });
  });
  onClick(byId("figures"), "[data-view]", ({ dataset }) => choose(JSON.parse(dataset.view)));
  onClick(byId("rules"), "[data-list]", async ({ dataset }) => {
    const [list, rule] = [dataset.list, dataset.rule].map((value) => JSON.parse(value));
    const hasRows = byId("rows").hasChildNodes();
    // On a narrow screen the editor is elsewhere, and the page would scroll away from the rows.
    const isBeside = byId("editor").getBoundingClientRect().right <= byId("rules").offsetLeft;
    if (dataset.line && (isBeside || !hasRows)) goToRule(dataset.line, !hasRows);
    await choose({ list, rule, taken: false, rows_from: 0 });
    if (hasRows) byId("rows").scrollIntoView({ block: isBeside ? "nearest" : "start" });
  });
  onClick(byId("rows"), "[data-line]", ({ dataset }) => goToRule(dataset.line, true));

  function goToRule(line, toEdit) {
    editor.goTo(Number(line), 1, runnable);
    if (toEdit) editor.focus();
  }

  return { refresh, runnable: () => runnable.text };
}

/** Scrolls the list of rules alone: the page must stay where the user is typing. */
function revealEditedRule() {
  const row = byId("rules").querySelector(".edited");
  const body = row?.closest(".body");
  if (row) body.scrollTop = row.offsetTop - body.clientHeight / 2;
}
