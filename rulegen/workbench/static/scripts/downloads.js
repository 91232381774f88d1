// Files for the user to take away, made from the text in the editor.

import { byId, fillIn, onClick } from "./panels.js";
import { request } from "./server.js";
import { state } from "./state.js";

function offer(blob, download) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  URL.revokeObjectURL(href);
}

export function downloads(editor) {
  const menu = byId("downloads");

  fillIn(menu, state.downloads);
  menu.addEventListener("input", ({ target }) => (state.downloads[target.name] = target.value));
  menu.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = event.submitter;
    const settings = Object.fromEntries(new FormData(event.target, button));
    button.disabled = true;
    try {
      const response = await request("download", { text: editor.text, ...settings });
      offer(await response.blob(), button.dataset.name);
    } catch (refusal) {
      menu.hidePopover(); // it would cover the alert
      throw refusal;
    } finally {
      button.disabled = false;
    }
  });
  // This one needs no server, which may be gone.
  onClick(document.body, "[data-do=downloadText]", () => {
    offer(new Blob([editor.text]), byId("name").textContent);
  });
}
