// Puts the page together.

import { dialogue } from "./dialogue.js";
import { downloads } from "./downloads.js";
import { Editor } from "./editor.js";
import { liveFigures } from "./figures.js";
import { ruleFile } from "./file.js";
import { findingsList } from "./findings.js";
import { learningPage } from "./learning.js";
import { byId, onClick } from "./panels.js";
import { ask } from "./server.js";
import { state } from "./state.js";
import { tableMenu } from "./table.js";
import { thresholdSlider } from "./threshold.js";

state.layout ??= await ask("layout");
const opened = await ask("open");
const editor = new Editor(byId("editor"), state.edit ?? opened);
const findings = findingsList(editor);
const consultation = dialogue(editor);
const figures = liveFigures(editor, (errors) => {
  if (errors) findings.display(errors);
  findings.check();
  slider.follow();
  consultation.refresh();
});
const slider = thresholdSlider(editor, figures);
const file = ruleFile(editor, opened, figures.refresh);
downloads(editor);
if (byId("table")) {
  const learning = learningPage(editor, file, figures.refresh);
  tableMenu(() => {
    findings.outdate();
    figures.refresh();
    learning.refresh();
  });
}

function showTab(name) {
  state.tab = name;
  for (const tab of document.querySelectorAll("[role=tab]")) {
    tab.ariaSelected = tab.value === name;
    byId(tab.getAttribute("aria-controls")).hidden = tab.value !== name;
  }
  history.replaceState(null, "", name === "consult" ? "#consult" : location.pathname);
  byId("figures").ariaBusy = true; // they are not worked out while they are hidden
  figures.refresh();
}

onClick(document.body, "[role=tab]", ({ value }) => showTab(value));
showTab(state.tab);
byId("show-text").checked = state.showsText;
byId("show-text").addEventListener("change", ({ target }) => (state.showsText = target.checked));

editor.addEventListener("edit", () => {
  [byId("undo").disabled, byId("redo").disabled] = [!editor.canUndo, !editor.canRedo];
});
byId("undo").addEventListener("click", () => editor.undo());
byId("redo").addEventListener("click", () => editor.redo());
// The keys work outside the editor too, but not in a text box, which has its own history.
addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  const isElsewhere = !event.target.closest(".cm-editor, input:not([type=range])");
  if (!["z", "y"].includes(key) || !isElsewhere || !byId("editor").checkVisibility()) return;
  event.preventDefault();
  if (key === "y" || event.shiftKey) editor.redo();
  else editor.undo();
});
