// Starts calls on a channel under the client's defaults, and ends them all when the client is closed.

import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { buildMessage, checkMilliseconds, checkNames, typeName } from "../arguments.js";
import { invalidRequest, QuothError } from "../errors.js";
import type { CallOptions, ConnectOptions } from "../types/common.js";
import { ActiveCall } from "./call.js";
import { Channel } from "./channel.js";

export const DEFAULT_TIMEOUT_MS = 120_000;

/** How many items a page of a listing holds, and how many ids a request carries. */
const PAGE_SIZE = 1000;

/** A channel to a server, with the client's default limits and the calls that are under way. */
export class Connection {
  readonly #channel: Channel;
  readonly #timeoutMs: number;
  readonly #retryForMs: number | undefined;
  readonly #activeCalls: Set<ActiveCall>;
  readonly #closing: AbortController;

  /** Open a channel to the address. With `shared`, use that connection's channel instead, and close with it. */
  constructor(address: string, options: ConnectOptions, shared?: Connection) {
    checkNames(options, ["key", "tls", "ca", "serverName", "timeoutMs", "retryForMs"]);
    this.#timeoutMs = checkMilliseconds(options.timeoutMs ?? DEFAULT_TIMEOUT_MS, "timeoutMs");
    this.#retryForMs = options.retryForMs == null ? undefined : checkMilliseconds(options.retryForMs, "retryForMs");
    this.#channel = shared ? shared.#channel : new Channel(address, options);
    this.#activeCalls = shared ? shared.#activeCalls : new Set();
    this.#closing = shared ? shared.#closing : new AbortController();
  }

  /** Return a connection on the same channel that retries an outage for at most this long. */
  withShorterRetry(retryForMs: number): Connection {
    const limits = { timeoutMs: this.#timeoutMs, retryForMs: Math.min(retryForMs, this.#retryForMs ?? retryForMs) };
    return new Connection(this.address, limits, this);
  }

  /** The time limit of a call that has none of its own. */
  get timeoutMs(): number {
    return this.#timeoutMs;
  }

  /** A name for the server and the key together. */
  get identity(): string {
    return this.#channel.identity;
  }

  /** A signal that aborts when the client is closed. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /** The server's address, as HOST:PORT. */
  get address(): string {
    return this.#channel.address;
  }

  /** Whether the channel uses TLS. */
  get tls(): boolean {
    return this.#channel.tls;
  }

  /** End the calls that are under way with the reason CLOSED, and refuse later ones. */
  close(): void {
    this.#closing.abort();
    for (const call of this.#activeCalls) call.end(closedError());
    this.#channel.close();
  }

  /** Begin a call, which the caller must end. */
  beginCall({ signal, timeoutMs }: CallOptions): ActiveCall {
    if (this.closed.aborted) throw closedError();
    if (signal != null && typeof signal.throwIfAborted !== "function") {
      throw invalidRequest(`signal must be an AbortSignal, not ${typeName(signal)}`);
    }
    signal?.throwIfAborted();

    const call = new ActiveCall(this.#channel, {
      signal,
      timeoutMs: checkMilliseconds(timeoutMs ?? this.#timeoutMs, "timeoutMs"),
      retryForMs: this.#retryForMs,
    });
    this.#activeCalls.add(call);
    call.ended.addEventListener("abort", () => {
      this.#activeCalls.delete(call);
      if (this.#activeCalls.size === 0) this.#channel.abortIfConnecting();
    });
    return call;
  }

  /** Call a unary RPC, with retries. Pass `retry: false` if doing it twice would differ from doing it once. */
  async unary<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    fields: MessageInitShape<I>,
    options: CallOptions,
    { retry = true } = {},
  ): Promise<MessageShape<O>> {
    const request = buildMessage(method.input, fields) as MessageInitShape<I>;
    return this.runWithRetries(options, (call) => call.unary(method, request), { retry });
  }

  /** Run `attempt` as one call, again after each rate limit and, unless `retry` is false, after each outage. */
  runWithRetries<T>(
    options: CallOptions,
    attempt: (call: ActiveCall) => Promise<T>,
    { retry = true } = {},
  ): Promise<T> {
    return this.runOnce(options, async (call) => {
      while (true) {
        try {
          return await attempt(call);
        } catch (error) {
          await call.waitToRetry(error, { retry });
        }
      }
    });
  }

  /** Run `attempt` as one call without retries, for a caller that has a backoff of its own. */
  async runOnce<T>(options: CallOptions, attempt: (call: ActiveCall) => Promise<T>): Promise<T> {
    const call = this.beginCall(options);
    try {
      return await attempt(call);
    } finally {
      call.end();
    }
  }

  /** Yield the items of a listing. A page is fetched only once the page before it has been read. */
  async *paginate<I extends DescMessage, O extends DescMessage, T>(
    method: DescMethodUnary<I, O>,
    fields: MessageInitShape<I>,
    options: CallOptions,
    itemsOf: (page: MessageShape<O>) => T[],
  ): AsyncGenerator<T, void> {
    let pageToken = "";
    do {
      const page = await this.unary(method, { ...fields, pageSize: PAGE_SIZE, pageToken }, options);
      for (const item of itemsOf(page)) {
        options.signal?.throwIfAborted();
        yield item;
      }
      pageToken = (page as { nextPageToken?: string }).nextPageToken ?? "";
    } while (pageToken);
  }
}

/** Return the options for a call that may take any time, unless its caller has set a timeout. */
export function withoutDefaultTimeout({ signal, timeoutMs }: CallOptions): CallOptions {
  return { signal, timeoutMs: timeoutMs ?? Number.POSITIVE_INFINITY };
}

/** Yield the items in consecutive arrays of at most `size`. */
export function* inBatches<T>(items: T[], size = PAGE_SIZE): Generator<T[], void> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

function closedError(): QuothError {
  return new QuothError("this Memory is closed; connect again", "CLOSED");
}
