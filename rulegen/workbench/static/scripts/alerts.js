// The banners under the header. Each shows only for as long as its cause lasts.

import { byId, onClick } from "./panels.js";
import { Refusal } from "./server.js";

let notice = null;

/** For a lasting condition. `cause` is whether it holds, or else the words for it. */
export function showAlert(kind, cause) {
  const banner = byId(`alert-${kind}`);
  banner.hidden = !cause;
  if (typeof cause === "string") banner.firstElementChild.textContent = cause;
}

/** For something that has just happened. It lasts until the next notice, edit or save. */
export function notify(kind, message) {
  if (notice) showAlert(notice, false);
  notice = kind;
  if (notice) showAlert(notice, message ?? true);
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  if (event.reason.kind === "stopped") showAlert("stopped", true);
  else notify("other", `Error: ${event.reason.message}.`);
});
onClick(byId("alerts"), "[data-do=dismiss]", () => notify(null));
