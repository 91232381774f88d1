// The consultation. Its whole state is the list of answers, which goes with every request.

import { byId, onClick, show } from "./panels.js";
import { ask, oneAtATime } from "./server.js";
import { state } from "./state.js";

export function dialogue(editor) {
  const [tab, panel] = [byId("consultation"), byId("dialogue")];
  const moves = []; // what the user has done, until its result is on show
  let unused = []; // what was typed ahead, since an answer was last taken
  let isOutdated = false; // for any reason but a move

  const question = () => JSON.parse(panel.querySelector("form").dataset.name ?? "null");
  const box = () => panel.querySelector("input");

  const advance = oneAtATime(async () => {
    // Moves that were set aside leave nothing to do, and a new panel would lack the refusal.
    if (tab.hidden || !(moves.length || isOutdated)) return;
    isOutdated = false;
    const [move] = moves;
    // An answer that was typed ahead is for the question that is on show when its turn comes.
    const reply = move?.reply && { name: question(), ...move.reply };
    const { answers, changing } = state;
    let next;
    try {
      next = await ask("consult", { text: editor.text, answers, changing, ...move, reply });
    } finally {
      if (move) moves.shift();
    }
    [state.answers, state.changing] = [next.answers, next.changing];
    show("dialogue", next.html);
    if (move) finish(move, next.is_taken);
    const parts = [...panel.querySelectorAll("[data-announce]")].map((part) => part.textContent);
    byId("announcement").textContent = parts.join(". ");
    if (moves.length) advance();
  });

  function refresh() {
    isOutdated = true;
    return advance();
  }

  function finish({ reply }, isTaken) {
    const isRefused = reply && !isTaken;
    if (!isRefused) unused = [];
    if (isRefused || question() === null) setAsideTypedAhead();
    const textContent = `Typed ahead, and not used: ${unused.join("; ")}`;
    Object.assign(byId("unused"), { textContent, hidden: !unused.length });
    const suggested = isRefused && !reply.confirmed ? reply.value : box().dataset.old;
    if (suggested && !box().value) Object.assign(box(), { value: suggested }).select();
    // Never a button, which a second press of Enter would choose unseen.
    const isTyping = question() !== null && panel.classList.contains("is-typing");
    (isTyping ? box() : panel.querySelector("[data-focus]"))?.focus();
  }

  /** It was meant for later questions, which have not come up. */
  function setAsideTypedAhead() {
    const typed = [...moves.splice(0).map(({ reply }) => reply.value), box().value];
    unused.push(...typed.filter(Boolean));
    box().value = "";
  }

  function make(move) {
    moves.push(move);
    box().value = "";
    advance();
  }

  /** Unlike typing, a click is aimed at what is on show, so it cannot be made ahead. */
  function onButton(selector, moveOf) {
    onClick(panel, selector, ({ dataset }) => {
      if (moves.length) return;
      panel.classList.remove("is-typing");
      make(moveOf(dataset));
    });
  }

  // The second click of a double click would land on whatever has just appeared.
  const ignoreRepeat = (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  panel.addEventListener("mousedown", ignoreRepeat);
  panel.addEventListener("click", ignoreRepeat);

  // A letter goes to the text box wherever the focus is, even while that is changing.
  addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
    if (!box() || !tab.checkVisibility() || target.closest(".text, [popover]")) return;
    if (key === "Escape" && state.changing !== null && !moves.length) make({ changing: null });
    if (/^\S$/u.test(key) && !ctrlKey && !metaKey) {
      panel.classList.add("is-typing");
      box().focus();
    }
  });
  panel.addEventListener("submit", (event) => {
    event.preventDefault();
    if (box().value.trim()) make({ reply: { value: box().value, confirmed: false } });
  });
  onButton("[data-value]", ({ value }) => ({ reply: { value: JSON.parse(value), confirmed: true } }));
  onButton("[data-change]", ({ change }) => ({ changing: JSON.parse(change) }));
  onButton("[data-answers]", ({ answers }) => ({ answers: JSON.parse(answers), changing: null }));
  return { refresh };
}
