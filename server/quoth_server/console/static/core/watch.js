// Follows a scope's changes while a page is open.

import { ApiError, streamRpc } from "./api.js";
import { sleep } from "./time.js";

const RETRY_MS = 3000;
const PAUSE_MS = 1000; // So that a bulk import redraws a page about once a second.
/**
 * Watch the page's scope until the page is left, reconnecting after each failure.
 *
 * A hidden tab gives up its stream, as a browser opens only six connections to a host.
 * @param {PageContext} context
 * @param {string[]} kinds The kinds of change that matter to the page.
 * @param {() => Promise<unknown>} onChanged Runs after such changes, and when the stream opens with no cursor, since
 *   some may have been missed.
 * @param {(state: "live" | "lost" | "refused") => void} onState
 */
export async function watchScope({ scope, signal }, kinds, onChanged, onState) {
  const notifyChanged = throttle(onChanged, signal);
  let cursor = "";

  while (!signal.aborted) {
    // An attempt ends when the page is left, or when the tab is hidden or shown.
    const attempt = new AbortController();
    const attemptEnded = AbortSignal.any([signal, attempt.signal]);
    const visibilityChanged = new Promise((resolve) => {
      document.addEventListener("visibilitychange", () => resolve(attempt.abort()), { signal: attemptEnded });
    });

    if (document.hidden) {
      await visibilityChanged;
    } else {
      try {
        for await (const message of streamRpc("MemoryService/Watch", { scope, cursor }, attemptEnded)) {
          onState("live");
          if (!cursor || message.changes.some(({ kind }) => kinds.includes(kind))) notifyChanged();
          cursor = message.cursor;
        }
      } catch (error) {
        if (error instanceof ApiError && error.reason === "NOT_PERMITTED") return onState("refused");
        // Whatever else broke the stream, the page says that it is not live and this tries again.
        if (error instanceof ApiError && error.reason !== "UNREACHABLE") cursor = "";
      }
      onState("lost");
      if (!attemptEnded.aborted) await sleep(RETRY_MS);
    }
    attempt.abort();
  }
}

/**
 * Return a function that asks for `run` to be called.
 *
 * Requests that come during a run, or during the pause after it, lead to one more run.
 * @param {() => Promise<unknown>} run
 * @param {AbortSignal} signal
 */
function throttle(run, signal) {
  let isRunning = false;
  let isRequested = false;

  return async function requestRun() {
    isRequested = true;
    if (isRunning) return;

    isRunning = true;
    while (isRequested && !signal.aborted) {
      isRequested = false;
      await run();
      await sleep(PAUSE_MS);
    }
    isRunning = false;
  };
}
