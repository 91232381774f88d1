// Saving the text, and losing neither the user's edits nor anyone else's.

import { notify, showAlert } from "./alerts.js";
import { byId, onActions, show } from "./panels.js";
import { ask, oneAtATime, sleep } from "./server.js";
import { state } from "./state.js";

const KEEPING_INTERVAL_MS = 100;
const LOOKING_INTERVAL_MS = 2000;

/** `opened` is the file's text and version, and the pages that have unsaved text. */
export function ruleFile(editor, opened, onFileChanged) {
  let file = opened; // as it was last seen
  let compared = null; // the version of the file whose differences are on show
  let isKept = opened.unsaved.includes(state.page);
  let otherPages = opened.unsaved.filter((page) => page !== state.page);
  let offered = null; // the unsaved text of the first of those, once it is on show
  let turn = Promise.resolve();

  const isEdited = () => editor.text !== file.text;
  const isInConflict = () => isEdited() && file.version !== "" && editor.basis !== file.version;

  /** One at a time, or a look that began before a save would bring the old file back. */
  function inTurn(task) {
    const done = turn.then(task);
    turn = done.catch(() => {});
    return done;
  }

  const keepUnsaved = oneAtATime(async () => {
    if (!state.edit && !isKept) return;
    isKept = state.edit !== null;
    try {
      await ask("keep", { page: state.page, text: null, ...state.edit });
      showAlert("unkept", false);
    } catch (refusal) {
      if (refusal.kind === "stopped") throw refusal;
      showAlert("unkept", isKept && `Unsaved changes cannot be kept: ${refusal.message}.`);
    }
    await sleep(KEEPING_INTERVAL_MS);
  });

  const showConflict = oneAtATime(async () => {
    if (isInConflict()) {
      const { html, version } = await ask("compare", { text: editor.text });
      compared = version;
      show("differences", html);
    }
    showAlert("changed", isInConflict());
  });

  /** Another page's text is offered, and only while taking it would replace nothing unsaved. */
  const showOtherPage = oneAtATime(async () => {
    const [page] = otherPages;
    const isWanted = () => page !== undefined && page === otherPages[0] && !isEdited();
    if (isWanted()) {
      offered = { page, ...(await ask("unsaved", { page })) };
      show("their-changes", offered.html);
    }
    showAlert("elsewhere", isWanted() && offered.text !== file.text);
  });

  function update() {
    state.edit = isEdited() ? { text: editor.text, version: editor.basis } : null;
    const rest = file.version ? "Saved" : "New file";
    byId("state").textContent = isEdited() ? "Unsaved changes" : rest;
    byId("state").className = isEdited() ? "badge warning" : "aside";
    byId("save").disabled = !isEdited();
    if (isEdited()) showAlert("elsewhere", false);
    if (!isInConflict()) showAlert("changed", false);
    keepUnsaved();
    showConflict();
    showOtherPage();
  }

  async function lookAtFile() {
    let now;
    try {
      now = await ask("open", { version: file.version });
    } catch (refusal) {
      if (refusal.kind === "stopped") throw refusal;
      return showAlert("unreadable", `The file cannot be read: ${refusal.message}.`);
    }
    showAlert("unreadable", false);
    if (!byId("alert-stopped").hidden) onFileChanged(); // to catch up with the edits since
    showAlert("stopped", false);
    otherPages = otherPages.filter((page) => now.unsaved.includes(page));
    if (now.version !== file.version) return followFile(now);
    if (isEdited() && !now.unsaved.includes(state.page)) keepUnsaved(); // another page took it
    showOtherPage();
  }

  function followFile(now) {
    const wasEdited = isEdited();
    file = now;
    notify(null);
    if (!isEdited()) editor.basis = file.version;
    else if (!wasEdited && file.version) {
      editor.load(file);
      notify("followed");
    }
    update();
    onFileChanged();
  }

  async function write(despiteErrors) {
    const { text, basis } = editor;
    try {
      const written = await ask("save", { text, version: basis, despite_errors: despiteErrors });
      file = { text, ...written };
      if (editor.basis === basis) editor.basis = file.version; // unless an undo has changed it
      notify(null);
      update();
      onFileChanged();
    } catch (refusal) {
      if (refusal.kind === "stopped") throw refusal;
      if (refusal.kind === "changed") await lookAtFile();
      else if (refusal.kind === "other") notify("other", `Not saved: ${refusal.message}.`);
      else if (text === editor.text) notify("errors");
    }
  }

  const save = (despiteErrors = false) => inTurn(() => isEdited() && write(despiteErrors));
  const look = oneAtATime(() => inTurn(lookAtFile));

  function leaveOffered() {
    otherPages = otherPages.filter((page) => page !== offered.page);
    showAlert("elsewhere", false);
    showOtherPage();
  }

  function discardOffered() {
    const { page } = offered;
    leaveOffered();
    return ask("keep", { page, text: null });
  }

  onActions({
    save: () => save(),
    saveAnyway: () => save(true),
    takeTheirs: () => editor.load(file),
    discard: () => editor.load(file),
    keepMine() {
      editor.basis = compared;
      update();
      return save();
    },
    async openTheirs() {
      const { page, text, version } = offered;
      editor.load(offered);
      leaveOffered();
      // Their copy goes only once this page has its own.
      await ask("keep", { page: state.page, text, version });
      isKept = true;
      keepUnsaved();
      await ask("keep", { page, text: null });
    },
    discardTheirs: discardOffered,
    leaveTheirs: leaveOffered,
  });
  editor.addEventListener("edit", () => {
    notify(null);
    update();
  });
  addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase() === "s") {
      event.preventDefault();
      save();
    }
  });
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  addEventListener("focus", look);
  setInterval(() => document.hidden || look(), LOOKING_INTERVAL_MS);

  if (!isEdited()) editor.basis = file.version;
  else if (!isInConflict()) notify("restored");
  update();
  return { isEdited, saveIfNew: () => file.version || save() };
}
