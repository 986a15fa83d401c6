// Follows a scope's changes while a page is open.

import { ApiError, stream } from "./api.js";
import { sleep } from "./time.js";

const RETRY_MS = 3000;
const PAUSE_MS = 1000; // So that a bulk import redraws a page about once a second.

/**
 * `changed` runs after changes of the given kinds, and when the stream opens with no cursor, since some may have been missed.
 * A hidden tab gives up its stream, as a browser opens only six connections to a host.
 * @param {Visit} visit @param {string[]} kinds
 * @param {() => Promise<unknown>} changed @param {(state: "live" | "lost" | "refused") => void} connected
 */
export async function follow({ scope, signal }, kinds, changed, connected) {
  let [running, again] = [false, false];
  async function notify() {
    again = true;
    if (running) return;
    for (running = true; again && !signal.aborted; await sleep(PAUSE_MS)) {
      again = false;
      await changed();
    }
    running = false;
  }

  let cursor = "";
  while (!signal.aborted) {
    const shown = new AbortController();
    const until = AbortSignal.any([signal, shown.signal]);
    const toggled = new Promise((resolve) => {
      document.addEventListener("visibilitychange", () => resolve(shown.abort()), { signal: until });
    });
    if (document.hidden) await toggled;
    else {
      try {
        for await (const message of stream("MemoryService/Watch", { scope, cursor }, until)) {
          connected("live");
          if (!cursor || message.changes.some(({ kind }) => kinds.includes(kind))) notify();
          cursor = message.cursor;
        }
      } catch (error) {
        if (error instanceof ApiError && error.reason === "NOT_PERMITTED") return connected("refused");
        // Whatever else broke the stream, the page says that it is not live and this tries again.
        if (error instanceof ApiError && error.reason !== "UNREACHABLE") cursor = "";
      }
      connected("lost");
      if (!until.aborted) await sleep(RETRY_MS);
    }
    shown.abort();
  }
}
