// All that the user has typed or chosen in this page. What is shown is derived from it.

// The tab's own storage outlasts a reload, and is gone when the tab closes.
const KEY = `workbench ${location.pathname}`;

export const state = {
  page: crypto.randomUUID(), // names the server's copy of the unsaved text
  edit: null, // that text, and the version of the file that it comes from
  layout: null, // the table's sheet, header row and so on
  tab: location.hash === "#consult" ? "consult" : "figures",
  showsText: true,
  view: {}, // of the rules and the rows
  downloads: {},
  isFormOpen: null, // null until the page or the user has decided
  choices: {}, // the form's controls that the user has changed
  learning: null, // the request, while it runs
  learned: null, // its text, and whether that still waits for the user's consent
  answers: [],
  changing: null, // the input whose answer is being changed
  ...JSON.parse(sessionStorage.getItem(KEY)),
};

let isLeaving = false;

/** A duplicated tab gets this storage too, so `page` is in it only once this page has gone. */
function store() {
  try {
    const page = isLeaving ? state.page : undefined;
    sessionStorage.setItem(KEY, JSON.stringify({ ...state, page }));
  } catch {
    sessionStorage.removeItem(KEY); // it is too long, so the next page offers the server's copy
  }
}

function setLeaving(is) {
  isLeaving = is;
  store();
}

addEventListener("pageshow", () => setLeaving(false));
addEventListener("pagehide", () => setLeaving(true));
// A browser may drop a hidden tab with no further event.
document.addEventListener("visibilitychange", store);
store();
