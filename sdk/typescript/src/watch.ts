// Reading a Watch stream, from its last cursor again after each outage.

import { build, checkOptions } from "./arguments.js";
import { type Connection, unbounded } from "./connection.js";
import * as decoding from "./decoding.js";
import { forReason, QuothError } from "./errors.js";
import { MemoryService, WatchRequestSchema } from "./gen/quoth/v1/memory_service_pb.js";
import { type Operation, only } from "./operation.js";
import type { WatchOptions } from "./options.js";
import type { Change, Watch } from "./types.js";

const DONE = { done: true, value: undefined } as const;

/** A class, because a generator would start only at its first `next`, and could not be ended during one. */
export class ResumingWatch implements Watch {
  readonly started: Promise<string>;
  readonly #steps: AsyncGenerator<string | Change, void>;
  #operation: Operation | undefined;
  #left = false;

  constructor(connection: Connection, scope: string, options: WatchOptions) {
    this.#steps = this.#follow(connection, scope, options);
    this.started = this.#steps.next().then((first) => first.value as string);
    this.started.catch(() => {}); // A caller who only iterates gets the error from `next`.
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<Change>> {
    try {
      await this.started;
      return (await this.#steps.next()) as IteratorResult<Change>;
    } catch (error) {
      if (this.#left) return DONE;
      throw error;
    }
  }

  async return(): Promise<IteratorResult<Change>> {
    this.#left = true;
    this.#operation?.end(new QuothError("this watch was ended; watch again", "CLOSED"));
    await this.#steps.return();
    return DONE;
  }

  /** Yields the cursor of the starting point, then the changes. */
  async *#follow(connection: Connection, scope: string, options: WatchOptions): AsyncGenerator<string | Change, void> {
    const request = build(WatchRequestSchema, { scope, cursor: checkOptions(options, "cursor").cursor });
    const operation = connection.begin(unbounded(options));
    this.#operation = operation;
    let started = false;
    yield* operation.retrying(async function* () {
      for await (const response of operation.stream(MemoryService.method.watch, only(request))) {
        operation.progressed();
        request.cursor = response.cursor;
        if (!started) yield response.cursor;
        started = true;
        yield* response.changes.map(decoding.change);
      }
      throw forReason("UNREACHABLE", `${connection.address} ended the watch; try again`);
    });
  }
}
