// One thing that a caller asked for, across all attempts at it: its deadline, its cancellation and its backoff.

import { setTimeout as sleep } from "node:timers/promises";
import type {
  DescMessage,
  DescMethodStreaming,
  DescMethodUnary,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import type { Channel } from "./channel.js";
import { RateLimitedError, UnavailableError } from "./errors.js";

// A server that has never answered is more likely a wrong address than one that is restarting.
const RETRY_MS_AT_FIRST = 2_000;
const RETRY_MS = 30_000;
const FIRST_DELAY_MS = 50;
const LONGEST_DELAY_MS = 1_000;
const LONGEST_WAIT_MS = 60_000; // A caller who is told to wait for longer would rather know.
const LONGEST_TIMER_MS = 2 ** 31 - 1; // Past this, which is 24 days, setTimeout fires at once.

export interface Limits {
  signal: AbortSignal | undefined;
  timeoutMs: number;
  retryForMs: number | undefined;
}

export class Operation {
  readonly #channel: Channel;
  readonly #retryForMs: number | undefined;
  readonly #deadline: number;
  readonly #stop = new AbortController();
  #outage: number | undefined;
  #delay = FIRST_DELAY_MS;

  constructor(channel: Channel, { signal, timeoutMs, retryForMs }: Limits) {
    this.#channel = channel;
    this.#retryForMs = retryForMs;
    this.#deadline = performance.now() + timeoutMs;
    const cancel = () => this.end(signal?.reason);
    const timer = timeoutMs > LONGEST_TIMER_MS ? undefined : setTimeout(() => this.end(channel.late()), timeoutMs);
    signal?.addEventListener("abort", cancel);
    this.ended.addEventListener("abort", () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    });
  }

  get ended(): AbortSignal {
    return this.#stop.signal;
  }

  /** Cancel whatever is under way, which then throws `reason`. Every operation must be ended. */
  end(reason?: unknown): void {
    this.#stop.abort(reason);
  }

  /** A later outage is a new one. */
  progressed(): void {
    this.#outage = undefined;
    this.#delay = FIRST_DELAY_MS;
  }

  /** Wait until it is time to try again, or throw `error`. Pass `retry: false` if an outage must end it. */
  async failed(error: unknown, { retry = true } = {}): Promise<void> {
    this.ended.throwIfAborted();
    const now = performance.now();
    this.#outage ??= now;
    const patience = this.#retryForMs ?? (this.#channel.answered ? RETRY_MS : RETRY_MS_AT_FIRST);
    let delay = this.#delay * (0.5 + Math.random());
    this.#delay = Math.min(this.#delay * 2, LONGEST_DELAY_MS);
    if (error instanceof RateLimitedError && error.retryAfterMs && patience > 0) {
      // Nothing was done, so any call may go again. Callers who were refused together must not return together.
      this.#outage = undefined;
      delay = error.retryAfterMs + Math.random() * Math.min(delay, error.retryAfterMs * 4);
      if (error.retryAfterMs > LONGEST_WAIT_MS) throw error;
    } else if (!(retry && error instanceof UnavailableError) || now + delay >= this.#outage + patience) throw error;
    if (now + delay >= this.#deadline) throw error;
    await sleep(delay, undefined, { signal: this.ended }).catch(() => this.ended.throwIfAborted());
  }

  /** All that `attempt` yields, starting it again after each outage or rate limit. It ends the operation. */
  async *retrying<T>(attempt: () => AsyncIterable<T>): AsyncGenerator<T, void> {
    try {
      while (true) {
        try {
          for await (const item of attempt()) {
            this.ended.throwIfAborted();
            yield item;
          }
          return;
        } catch (error) {
          await this.failed(error);
        }
      }
    } finally {
      this.end();
    }
  }

  /** One attempt at a unary call. */
  async unary<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageInitShape<I>,
  ): Promise<MessageShape<O>> {
    const { transport, signal, finish } = this.#attempt();
    try {
      const response = await transport.unary(method, signal, undefined, undefined, request);
      this.#channel.answered = true;
      return response.message;
    } catch (error) {
      throw this.#typed(error);
    } finally {
      finish();
    }
  }

  /** One attempt at a streaming call, which is cancelled when the iterator is left. */
  async *stream<I extends DescMessage, O extends DescMessage>(
    method: DescMethodStreaming<I, O>,
    requests: AsyncIterable<MessageInitShape<I>>,
  ): AsyncGenerator<MessageShape<O>, void> {
    const { transport, signal, finish } = this.#attempt();
    try {
      const response = await transport.stream(method, signal, undefined, undefined, requests);
      for await (const message of response.message) {
        this.#channel.answered = true;
        yield message;
      }
    } catch (error) {
      throw this.#typed(error);
    } finally {
      finish();
    }
  }

  #attempt() {
    this.ended.throwIfAborted();
    const over = new AbortController();
    const finish = () => {
      this.ended.removeEventListener("abort", finish);
      over.abort();
    };
    this.ended.addEventListener("abort", finish);
    return { transport: this.#channel.transport(over.signal), signal: over.signal, finish };
  }

  #typed(error: unknown): unknown {
    return this.ended.aborted ? this.ended.reason : this.#channel.typed(error);
  }
}

/** The requests of a call that has only one. */
export async function* only<T>(request: T): AsyncGenerator<T, void> {
  yield request;
}
