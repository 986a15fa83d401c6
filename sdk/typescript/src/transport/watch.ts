// Reads a Watch stream, resuming from its last cursor after each outage.

import { buildMessage, checkOptions } from "../arguments.js";
import { decodeChange } from "../convert/records.js";
import { errorForReason, QuothError } from "../errors.js";
import { MemoryService, WatchRequestSchema } from "../gen/quoth/v1/memory_service_pb.js";
import type { Change, Watch, WatchOptions } from "../types/records.js";
import { type ActiveCall, singleRequest } from "./call.js";
import { type Connection, withoutDefaultTimeout } from "./connection.js";

const DONE = { done: true, value: undefined } as const;

/**
 * A watch that starts at once and resumes after outages.
 *
 * It is a class because a generator would start only at its first `next`, and could not be ended during one.
 */
export class ResumingWatch implements Watch {
  readonly started: Promise<string>;
  readonly #cursorThenChanges: AsyncGenerator<string | Change, void>;
  #call: ActiveCall | undefined;
  #isEnded = false;

  constructor(connection: Connection, scope: string, options: WatchOptions) {
    this.#cursorThenChanges = this.#read(connection, scope, options);
    this.started = this.#cursorThenChanges.next().then((first) => first.value as string);
    this.started.catch(() => {}); // A caller who only iterates gets the error from `next`.
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  /** Wait for the next change. */
  async next(): Promise<IteratorResult<Change>> {
    try {
      await this.started;
      return (await this.#cursorThenChanges.next()) as IteratorResult<Change>;
    } catch (error) {
      if (this.#isEnded) return DONE;
      throw error;
    }
  }

  /** End the watch, also while `next` is waiting. */
  async return(): Promise<IteratorResult<Change>> {
    this.#isEnded = true;
    this.#call?.end(new QuothError("this watch was ended; watch again", "CLOSED"));
    await this.#cursorThenChanges.return();
    return DONE;
  }

  /** Yield the cursor of the starting point, and then the changes. */
  async *#read(connection: Connection, scope: string, options: WatchOptions): AsyncGenerator<string | Change, void> {
    const { cursor } = checkOptions(options, "cursor");
    const request = buildMessage(WatchRequestSchema, { scope, cursor });
    const call = connection.beginCall(withoutDefaultTimeout(options));
    this.#call = call;

    let started = false;
    yield* call.streamWithRetries(async function* () {
      for await (const response of call.stream(MemoryService.method.watch, singleRequest(request))) {
        call.resetBackoff();
        request.cursor = response.cursor;
        if (!started) yield response.cursor;
        started = true;
        yield* response.changes.map(decodeChange);
      }
      throw errorForReason("UNREACHABLE", `${connection.address} ended the watch; try again`);
    });
  }
}
