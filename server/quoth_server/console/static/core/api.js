// The public API over HTTP, authorised by the two halves of the session's secret.

import { ownHalf } from "./half.js";
import { sleep } from "./time.js";

const MOST_TRIES = 8;
const LONGEST_WAIT_SECONDS = 10; // Beyond it, the server's message serves a reader better than a page that is loading.

export class ApiError extends Error {
  /** @param {{reason: string, message: string}} body */
  constructor({ reason, message }) {
    super(message);
    this.reason = reason;
  }
}

/** It gets an "ended" event when the server no longer takes the session. */
export const credentials = new EventTarget();

export const UNREACHABLE = { reason: "UNREACHABLE", message: "the server did not answer; check that it is running" };

/** @param {{reason: string, message: string}} body */
function failure(body) {
  if (body.reason === "BAD_KEY") credentials.dispatchEvent(new Event("ended"));
  return new ApiError(body);
}

/** @param {unknown} error @returns {never} */
function unreachable(error) {
  throw error instanceof TypeError ? new ApiError(UNREACHABLE) : error;
}

/**
 * A request past the tenant's rate did nothing, so it is sent again. A file is too large for that.
 * @param {string} method @param {string} path @param {object} [body] JSON, or a file. @param {AbortSignal} [signal]
 */
export async function request(method, path, body, signal, half = ownHalf()) {
  const file = body instanceof Blob;
  for (let tries = 1; ; tries++) {
    const response = await fetch(path, {
      method,
      signal,
      headers: { "X-Quoth-Console": half, "Content-Type": file ? "application/octet-stream" : "application/json" },
      body: file ? body : JSON.stringify(body),
    }).catch(unreachable);
    if (response.ok) return response;
    // A proxy in between answers in words of its own.
    const foreign = { reason: "UNREACHABLE", message: `the server answered with status ${response.status}` };
    const refusal = await response.json().catch(() => foreign);
    const brief = refusal.reason === "RATE_LIMITED" && refusal.retry_after_seconds <= LONGEST_WAIT_SECONDS;
    if (!brief || file || tries === MOST_TRIES) throw failure(refusal);
    // A page's calls are all told the same delay, so they spread out, and further each time.
    await sleep(1000 * (refusal.retry_after_seconds + Math.random() * tries));
  }
}

/**
 * The server-sent events of a response. EventSource can neither POST nor send a header.
 * @param {Response} response @returns {AsyncGenerator<{name: string, data: any}>}
 */
export async function* events(response) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = ""; ; ) {
      const { done, value } = await reader.read().catch(unreachable);
      if (done) return;
      const blocks = (rest + value).split("\n\n");
      rest = blocks.pop() ?? "";
      for (const block of blocks) {
        const name = /^event: (.*)$/m.exec(block)?.[1] ?? "";
        const data = /^data: (.*)$/m.exec(block)?.[1];
        if (data === undefined) continue;
        if (name === "error") throw failure(JSON.parse(data));
        yield { name, data: JSON.parse(data) };
      }
    }
  } finally {
    reader.cancel().catch(() => {}); // It rejects if the stream has failed, which was thrown above.
  }
}

/** @template {Method} M @param {M} method @param {Sent<M>} body @param {AbortSignal} [signal] @returns {Promise<Answer<M>>} */
export async function call(method, body, signal) {
  return (await request("POST", `/quoth.v1.${method}`, body, signal)).json();
}

/** @template {Method} M @param {M} method @param {Sent<M>} body @param {AbortSignal} [signal] @returns {AsyncGenerator<Answer<M>>} */
export async function* stream(method, body, signal) {
  for await (const { data } of events(await request("POST", `/quoth.v1.${method}`, body, signal))) yield data;
}

/** Browsing never counts as a use of a memory. @param {Sent<"MemoryService/Recall">} body @param {AbortSignal} signal */
export function recall(body, signal) {
  return stream("MemoryService/Recall", { ...body, passive: true }, signal);
}

/** Those of some records that still exist, in the order asked. @param {string} scope @param {string[]} ids @param {AbortSignal} signal */
export async function records(scope, ids, signal) {
  const answers = await Promise.all(
    ids.map((record_id) =>
      call("MemoryService/GetRecord", { scope, record_id }, signal).catch((error) => {
        if (error.reason !== "NOT_FOUND") throw error;
      }),
    ),
  );
  return answers.flatMap((answer) => answer?.record ?? []);
}
