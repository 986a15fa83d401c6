// Starts operations on a channel under the client's defaults, and ends them all when it is closed.

import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { build, checkNames, milliseconds, typeName } from "./arguments.js";
import { Channel } from "./channel.js";
import { invalid, QuothError } from "./errors.js";
import { Operation } from "./operation.js";
import type { CallOptions, ConnectOptions } from "./options.js";

const DEFAULT_TIMEOUT_MS = 120_000;
export const PAGE = 1000;

export class Connection {
  readonly #channel: Channel;
  readonly #timeoutMs: number;
  readonly #retryForMs: number | undefined;
  readonly #operations = new Set<Operation>();
  #closed = false;

  constructor(address: string, options: ConnectOptions) {
    checkNames(options, ["key", "tls", "ca", "serverName", "timeoutMs", "retryForMs"]);
    this.#timeoutMs = milliseconds(options.timeoutMs ?? DEFAULT_TIMEOUT_MS, "timeoutMs");
    this.#retryForMs = options.retryForMs == null ? undefined : milliseconds(options.retryForMs, "retryForMs");
    this.#channel = new Channel(address, options);
  }

  get address(): string {
    return this.#channel.address;
  }

  get tls(): boolean {
    return this.#channel.tls;
  }

  close(): void {
    this.#closed = true;
    for (const operation of this.#operations) operation.end(closed());
    this.#channel.close();
  }

  begin({ signal, timeoutMs }: CallOptions): Operation {
    if (this.#closed) throw closed();
    if (signal != null && typeof signal.throwIfAborted !== "function") {
      throw invalid(`signal must be an AbortSignal, not ${typeName(signal)}`);
    }
    signal?.throwIfAborted();
    const operation = new Operation(this.#channel, {
      signal,
      timeoutMs: milliseconds(timeoutMs ?? this.#timeoutMs, "timeoutMs"),
      retryForMs: this.#retryForMs,
    });
    this.#operations.add(operation);
    operation.ended.addEventListener("abort", () => {
      this.#operations.delete(operation);
      if (this.#operations.size === 0) this.#channel.idle();
    });
    return operation;
  }

  /** A unary call. Pass `retry: false` if doing it twice would differ. */
  async call<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    fields: MessageInitShape<I>,
    options: CallOptions,
    { retry = true } = {},
  ): Promise<MessageShape<O>> {
    const request = build(method.input, fields) as MessageInitShape<I>;
    return this.run(options, (operation) => operation.unary(method, request), { retry });
  }

  /** An operation with one result, attempted again after each rate limit and, with `retry`, each outage. */
  run<T>(options: CallOptions, attempt: (operation: Operation) => Promise<T>, { retry = true } = {}): Promise<T> {
    return this.once(options, async (operation) => {
      while (true) {
        try {
          return await attempt(operation);
        } catch (error) {
          await operation.failed(error, { retry });
        }
      }
    });
  }

  /** An operation whose caller has a backoff of its own. */
  async once<T>(options: CallOptions, attempt: (operation: Operation) => Promise<T>): Promise<T> {
    const operation = this.begin(options);
    try {
      return await attempt(operation);
    } finally {
      operation.end();
    }
  }

  /** The items of a listing. A page is fetched only once the one before it has been read. */
  async *pages<I extends DescMessage, O extends DescMessage, T>(
    method: DescMethodUnary<I, O>,
    fields: MessageInitShape<I>,
    options: CallOptions,
    items: (page: MessageShape<O>) => T[],
  ): AsyncGenerator<T, void> {
    let pageToken = "";
    do {
      const page = await this.call(method, { ...fields, pageSize: PAGE, pageToken }, options);
      for (const item of items(page)) {
        options.signal?.throwIfAborted();
        yield item;
      }
      pageToken = (page as { nextPageToken?: string }).nextPageToken ?? "";
    } while (pageToken);
  }
}

/** For a call that takes as long as it takes, unless its caller sets a timeout. */
export function unbounded({ signal, timeoutMs }: CallOptions): CallOptions {
  return { signal, timeoutMs: timeoutMs ?? Number.POSITIVE_INFINITY };
}

function closed(): QuothError {
  return new QuothError("this Memory is closed; connect again", "CLOSED");
}
