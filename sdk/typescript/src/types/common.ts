// Types that every part of the client shares: times, lists, and the options of a connection and of a call.

/** One value, or an iterable of values. A string counts as one value, never as its letters. */
export type OneOrMany<T> = T | Iterable<T>;

/**
 * A point in time.
 *
 * RFC 3339 text keeps its offset. A Date gets the offset of this process's time zone.
 */
export type Time = Date | string;

/** Options of `Memory.connect`. */
export interface ConnectOptions {
  /** An API key or a token. The default is the environment variable QUOTH_KEY. */
  key?: string | undefined;
  /** Whether to use TLS. By default true, unless the address is loopback and there is no `ca` or `serverName`. */
  tls?: boolean | undefined;
  /** The certificates to trust: the path of a PEM file, or its contents. */
  ca?: string | Uint8Array | undefined;
  /** The name that the server's certificate must have, if not the address: "quoth.invalid" for `--tls auto`. */
  serverName?: string | undefined;
  /**
   * The time limit of a call: 120,000 by default, or Infinity for none.
   *
   * It does not apply to calls whose work has no bound, such as `ingest`.
   */
  timeoutMs?: number | undefined;
  /**
   * For how long an outage is retried: by default 30,000, or 2,000 if the server has never answered.
   *
   * With 0, a rate limit is not waited out either.
   */
  retryForMs?: number | undefined;
}

/** Options that every call takes. */
export interface CallOptions {
  /** Cancels the call, which then throws the signal's reason. A write may still have been stored. */
  signal?: AbortSignal | undefined;
  /** This call's time limit, retries included, in place of the default. A listing has this long for each page. */
  timeoutMs?: number | undefined;
}
