// One call of the client across all attempts at it: its deadline, its cancellation and its backoff.

import { setTimeout as sleep } from "node:timers/promises";
import type {
  DescMessage,
  DescMethodStreaming,
  DescMethodUnary,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { RateLimitedError, UnavailableError } from "../errors.js";
import type { Channel } from "./channel.js";

// A server that has never answered is more likely a wrong address than one that is restarting.
const RETRY_MS_BEFORE_FIRST_ANSWER = 2_000;
const RETRY_MS = 30_000;
const FIRST_DELAY_MS = 50;
const MAX_DELAY_MS = 1_000;
const MAX_RATE_LIMIT_WAIT_MS = 60_000; // A caller who is told to wait for longer would rather know.
const MAX_TIMER_MS = 2 ** 31 - 1; // Past this, which is 24 days, setTimeout fires at once.

/** What ends a call early: its signal, its timeout, and for how long it retries an outage. */
interface CallLimits {
  signal: AbortSignal | undefined;
  timeoutMs: number;
  retryForMs: number | undefined;
}

/** One thing that a caller asked for, which may take several attempts and several RPCs. */
export class ActiveCall {
  readonly #channel: Channel;
  readonly #retryForMs: number | undefined;
  readonly #deadline: number;
  readonly #controller = new AbortController();
  /** When the present outage began, by `performance.now`. */
  #outageStart: number | undefined;
  #nextDelayMs = FIRST_DELAY_MS;

  constructor(channel: Channel, { signal, timeoutMs, retryForMs }: CallLimits) {
    this.#channel = channel;
    this.#retryForMs = retryForMs;
    this.#deadline = performance.now() + timeoutMs;

    const cancel = () => this.end(signal?.reason);
    const timer = timeoutMs > MAX_TIMER_MS ? undefined : setTimeout(() => this.end(channel.deadlineError()), timeoutMs);
    signal?.addEventListener("abort", cancel);
    this.ended.addEventListener("abort", () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    });
  }

  /** A signal that aborts when the call ends, for whatever reason. */
  get ended(): AbortSignal {
    return this.#controller.signal;
  }

  /** End the call, cancelling whatever is under way, which then throws `reason`. Every call must be ended. */
  end(reason?: unknown): void {
    this.#controller.abort(reason);
  }

  /** Note that the call has made progress, so that a later outage counts as a new one. */
  resetBackoff(): void {
    this.#outageStart = undefined;
    this.#nextDelayMs = FIRST_DELAY_MS;
  }

  /** Wait until it is time to try again, or throw `error`. Pass `retry: false` if an outage must end the call. */
  async waitToRetry(error: unknown, { retry = true } = {}): Promise<void> {
    this.ended.throwIfAborted();
    const now = performance.now();
    this.#outageStart ??= now;
    const retryForMs = this.#retryForMs ?? (this.#channel.hasAnswered ? RETRY_MS : RETRY_MS_BEFORE_FIRST_ANSWER);
    let delay = this.#nextDelayMs * (0.5 + Math.random());
    this.#nextDelayMs = Math.min(this.#nextDelayMs * 2, MAX_DELAY_MS);

    if (error instanceof RateLimitedError && error.retryAfterMs && retryForMs > 0) {
      // Nothing was done, so any call may go again. Callers who were refused together must not return together.
      this.#outageStart = undefined;
      const jitter = Math.random() * Math.min(delay, error.retryAfterMs * 4);
      delay = error.retryAfterMs + jitter;
      if (error.retryAfterMs > MAX_RATE_LIMIT_WAIT_MS) throw error;
    } else {
      const canRetry = retry && error instanceof UnavailableError;
      if (!canRetry || now + delay >= this.#outageStart + retryForMs) throw error;
    }

    if (now + delay >= this.#deadline) throw error;
    await sleep(delay, undefined, { signal: this.ended }).catch(() => this.ended.throwIfAborted());
  }

  /** Yield all that `attempt` yields, starting it again after each outage or rate limit, and then end the call. */
  async *streamWithRetries<T>(attempt: () => AsyncIterable<T>): AsyncGenerator<T, void> {
    try {
      while (true) {
        try {
          for await (const item of attempt()) {
            this.ended.throwIfAborted();
            yield item;
          }
          return;
        } catch (error) {
          await this.waitToRetry(error);
        }
      }
    } finally {
      this.end();
    }
  }

  /** Make one attempt at a unary RPC. */
  async unary<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageInitShape<I>,
  ): Promise<MessageShape<O>> {
    const { transport, signal, finish } = this.#beginAttempt();
    try {
      const response = await transport.unary(method, signal, undefined, undefined, request);
      this.#channel.hasAnswered = true;
      return response.message;
    } catch (error) {
      throw this.#errorToThrow(error);
    } finally {
      finish();
    }
  }

  /** Make one attempt at a streaming RPC, which is cancelled when the iterator is left. */
  async *stream<I extends DescMessage, O extends DescMessage>(
    method: DescMethodStreaming<I, O>,
    requests: AsyncIterable<MessageInitShape<I>>,
  ): AsyncGenerator<MessageShape<O>, void> {
    const { transport, signal, finish } = this.#beginAttempt();
    try {
      const response = await transport.stream(method, signal, undefined, undefined, requests);
      for await (const message of response.message) {
        this.#channel.hasAnswered = true;
        yield message;
      }
    } catch (error) {
      throw this.#errorToThrow(error);
    } finally {
      finish();
    }
  }

  /** Return a transport and a signal for one attempt, and the function that releases them. */
  #beginAttempt() {
    this.ended.throwIfAborted();
    const controller = new AbortController();
    const finish = () => {
      this.ended.removeEventListener("abort", finish);
      controller.abort();
    };
    this.ended.addEventListener("abort", finish);
    return { transport: this.#channel.transport(controller.signal), signal: controller.signal, finish };
  }

  /** Return the reason why the call was ended if it was, and otherwise the failure as a QuothError. */
  #errorToThrow(error: unknown): unknown {
    return this.ended.aborted ? this.ended.reason : this.#channel.toQuothError(error);
  }
}

/** Return a stream of one request, for an RPC in which only the server streams. */
export async function* singleRequest<T>(request: T): AsyncGenerator<T, void> {
  yield request;
}
