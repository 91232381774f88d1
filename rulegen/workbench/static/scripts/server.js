// Requests to the workbench's server. The page's own address holds the token.

import { state } from "./state.js";

export class Refusal extends Error {
  constructor(message, kind = "other") {
    super(message);
    this.kind = kind;
  }
}

export async function request(route, body = {}) {
  const response = await fetch(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...state.layout, ...body }),
  }).catch(() => null);
  // A workbench that was started again on this port has another token.
  if (!response || response.status === 403) throw new Refusal("it has stopped", "stopped");
  if (response.ok) return response;
  const unexpected = { error: "something went wrong in rulegen, and its terminal says what" };
  const { error, kind } = await response.json().catch(() => unexpected);
  throw new Refusal(error, kind);
}

export const ask = async (route, body) => (await request(route, body)).json();

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

/** Runs the task one call at a time. Calls made meanwhile become one more run. */
export function oneAtATime(task) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await task();
      }
    } finally {
      isRunning = false;
    }
  };
}
