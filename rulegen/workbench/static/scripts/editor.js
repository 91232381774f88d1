// The text editor, in the server's terms: lines and columns that count from 1.

import {
  EditorView, StateEffect, StateField, Transaction, acceptCompletion, autocompletion,
  classHighlighter, defaultKeymap, highlightActiveLine, highlightSpecialChars, history,
  historyKeymap, invertedEffects, isolateHistory, keymap, lineNumbers, lintGutter, redo, redoDepth,
  searchKeymap, setDiagnostics, syntaxHighlighting, undo, undoDepth,
} from "../vendor/codemirror.js";
import { colouring } from "./colouring.js";
import { completions } from "./completion.js";

// The version of the file that the text comes from. Undo brings it back along with the text, so
// that a text from before someone else's change is never taken for an edit of theirs.
const setBasis = StateEffect.define();
const basisField = StateField.define({
  create: () => "",
  update: (basis, { effects }) => effects.findLast((effect) => effect.is(setBasis))?.value ?? basis,
});
const undoableBasis = invertedEffects.of(({ effects, startState }) =>
  effects.some((effect) => effect.is(setBasis)) ? [setBasis.of(startState.field(basisField))] : [],
);

/** It sends an "edit" event whenever the text changes, with `isTyped` in its detail. */
export class Editor extends EventTarget {
  constructor(parent, { text, version }) {
    super();
    const announce = ({ docChanged, transactions, changes, state }) => {
      if (!docChanged) return;
      const next = { doc: state.doc, text: state.doc.toString() };
      Object.assign(this.revision, { changes, next });
      this.revision = next;
      const isTyped = transactions.some((t) => t.isUserEvent("input") || t.isUserEvent("delete"));
      this.dispatchEvent(new CustomEvent("edit", { detail: { isTyped } }));
    };
    this.view = new EditorView({
      parent,
      doc: text,
      extensions: [
        EditorView.cspNonce.of(document.querySelector("script[nonce]").nonce),
        EditorView.contentAttributes.of({ "aria-label": "Rules" }),
        EditorView.lineWrapping,
        EditorView.updateListener.of(announce),
        lintGutter(),
        lineNumbers(),
        history(),
        basisField.init(() => version),
        undoableBasis,
        highlightActiveLine(),
        highlightSpecialChars(),
        colouring(JSON.parse(parent.dataset.words)),
        syntaxHighlighting(classHighlighter),
        autocompletion({ override: [completions], icons: false }),
        keymap.of([
          { key: "Tab", run: acceptCompletion },
          ...defaultKeymap,
          ...historyKeymap,
          ...searchKeymap,
        ]),
      ],
    });
    // The text as it is now. An earlier revision leads here by `changes` and `next`.
    this.revision = { doc: this.view.state.doc, text: this.view.state.doc.toString() };
  }

  get text() {
    return this.revision.text;
  }

  set text(text) {
    this.load({ text, version: this.basis });
  }

  /** Replaces the text and its basis in one step of the history. */
  load({ text, version }) {
    const [{ line }, old] = [this, this.text];
    if (old === text) return;
    // The ends that are the same are left alone, so that places in them can still be followed.
    const most = Math.min(old.length, text.length);
    let [start, end] = [0, 0];
    while (start < most && old[start] === text[start]) start++;
    while (start + end < most && old.at(-1 - end) === text.at(-1 - end)) end++;
    this.view.dispatch({
      changes: { from: start, to: old.length - end, insert: text.slice(start, text.length - end) },
      effects: version === this.basis ? [] : setBasis.of(version),
      annotations: isolateHistory.of("full"),
    });
    this.goTo(line);
  }

  get basis() {
    return this.view.state.field(basisField);
  }

  set basis(version) {
    const annotations = Transaction.addToHistory.of(false);
    this.view.dispatch({ effects: setBasis.of(version), annotations });
  }

  get canUndo() {
    return undoDepth(this.view.state) > 0;
  }

  get canRedo() {
    return redoDepth(this.view.state) > 0;
  }

  undo() {
    undo(this.view);
  }

  redo() {
    redo(this.view);
  }

  /** The cursor's line. */
  get line() {
    const { doc, selection } = this.view.state;
    return doc.lineAt(selection.main.head).number;
  }

  /** It scrolls the editor to the place, but not the page, where the user may be dragging. */
  replace(from, to, insert) {
    const { view } = this;
    view.dispatch({ changes: { from, to, insert }, selection: { anchor: from + insert.length } });
    view.scrollDOM.scrollTop = view.lineBlockAt(from).top - view.scrollDOM.clientHeight / 2;
  }

  mark(marks) {
    const mend = (fix) => ({
      name: `Change to ${fix}`,
      apply: (_, from, to) => this.replace(from, to, fix),
    });
    const diagnostics = marks.map(({ line, column, length, severity, message, fix }) => ({
      from: this.place(line, column),
      to: this.place(line, column + length),
      severity,
      message,
      actions: fix === null ? [] : [mend(fix)],
    }));
    this.view.dispatch(setDiagnostics(this.view.state, diagnostics));
  }

  goTo(line, column = 1, revision = this.revision) {
    const anchor = this.place(line, column, revision);
    const effects = EditorView.scrollIntoView(anchor, { y: "center" });
    this.view.dispatch({ selection: { anchor }, effects });
  }

  focus() {
    this.view.focus();
  }

  /** Where a place in that revision is now. The server counts characters, the editor UTF-16 units. */
  place(line, column, revision = this.revision) {
    const { from, text } = revision.doc.line(Math.min(line, revision.doc.lines));
    let place = from + [...text].slice(0, column - 1).join("").length;
    for (let step = revision; step.next; step = step.next) place = step.changes.mapPos(place, 1);
    return place;
  }
}
