// The choice of the table's sheet, header row, separator and encoding.

import { byId, fillIn } from "./panels.js";
import { ask } from "./server.js";
import { state } from "./state.js";

export function tableMenu(onChanged) {
  const menu = byId("table");

  /** A layout is taken only if the table can be read by it. */
  async function choose(layout) {
    try {
      const { name, rows } = await ask("table", layout);
      state.layout = layout;
      byId("source").textContent = `on ${name}, ${rows}`;
      byId("table-name").textContent = name;
      byId("table-refusal").hidden = true;
      onChanged();
    } catch (refusal) {
      if (refusal.kind !== "other") throw refusal;
      const textContent = `The table is read as before: ${refusal.message}.`;
      Object.assign(byId("table-refusal"), { textContent, hidden: false });
    }
    menu.reset();
    fillIn(menu, state.layout);
  }

  menu.addEventListener("submit", (event) => event.preventDefault());
  menu.addEventListener("change", ({ target }) => {
    choose({ ...state.layout, [target.name]: target.value });
  });
  if (Object.keys(state.layout).length) choose(state.layout);
}
