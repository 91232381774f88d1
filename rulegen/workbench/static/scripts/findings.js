// The findings, as marks in the text and as a list under it.

import { byId, onClick, show } from "./panels.js";
import { ask, oneAtATime } from "./server.js";
import { state } from "./state.js";

export function findingsList(editor) {
  const panel = byId("findings");
  let checked = null; // the revision that the findings on show are about

  function display({ marks, html }) {
    checked = editor.revision;
    editor.mark(marks);
    show("findings", html);
  }

  const check = oneAtATime(async () => {
    if (panel.ariaBusy === "false") return;
    const [{ text }, { layout }] = [editor, state];
    const findings = await ask("findings", { text });
    if (text !== editor.text || layout !== state.layout) return;
    display(findings);
    panel.ariaBusy = false;
  });

  const outdate = () => (panel.ariaBusy = true);

  editor.addEventListener("edit", outdate);
  onClick(panel, "[data-span], [data-fix]", (clicked) => {
    const [line, column, length] = JSON.parse(clicked.closest("[data-span]").dataset.span);
    const { fix } = clicked.dataset;
    editor.goTo(line, column, checked);
    if (fix && checked.text === editor.text) {
      editor.replace(editor.place(line, column), editor.place(line, column + length), fix);
    }
    editor.focus();
  });
  onClick(panel, "[data-do=recount]", async ({ value }) => {
    const { text } = editor;
    const counted = await ask("recount", { text, calibrate: value === "calibrate" });
    if (text === editor.text) editor.text = counted.text;
  });
  return { display, check, outdate };
}
