// The HTTP/2 link to a server: its address, its credentials, and what its failures mean.

import { readFileSync } from "node:fs";
import { constants } from "node:http2";
import { isIP, isIPv4 } from "node:net";
import { type ConnectionOptions, checkServerIdentity } from "node:tls";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { flag, quoted, text, typeName } from "./arguments.js";
import { forReason, invalid, QuothError } from "./errors.js";
import type { ConnectOptions } from "./options.js";

const PING_INTERVAL_MS = 30_000; // Notices a dead link under a quiet watch.
const REQUEST_BYTES = 16 * 1024 * 1024;
const RESPONSE_BYTES = 64 * 1024 * 1024;

export class Channel {
  readonly address: string;
  readonly tls: boolean;
  /** Whether a Quoth server has ever answered. */
  answered = false;
  readonly #key: string;
  readonly #sessions: Http2SessionManager;

  constructor(address: string, { key, tls, ca, serverName }: ConnectOptions) {
    const loopback = isLoopback(address);
    this.address = address;
    this.#key = text(key ?? process.env.QUOTH_KEY ?? "", "key").trim();
    if (/[^ -~]/.test(this.#key)) throw forReason("BAD_KEY", "the key holds characters that no key has; copy it again");
    const name = text(serverName ?? "", "serverName");
    this.tls = flag(tls ?? (ca != null || name !== "" || !loopback), "tls");
    this.#sessions = new Http2SessionManager(
      `${this.tls ? "https" : "http"}://${address}`,
      { pingIntervalMs: PING_INTERVAL_MS },
      this.tls ? trust(ca, name) : {},
    );
  }

  /**
   * A transport for one attempt at a call, whose stream is released once `over` aborts.
   *
   * Connect leaves alone a stream that the server has finished. With messages unread, such a stream never
   * closes, and keeps the process alive.
   */
  transport(over: AbortSignal): Transport {
    const sessions = this.#sessions;
    const authorization = this.#key ? { authorization: `Bearer ${this.#key}` } : {};
    return createGrpcTransport({
      baseUrl: sessions.authority,
      readMaxBytes: RESPONSE_BYTES,
      writeMaxBytes: REQUEST_BYTES,
      sessionManager: {
        authority: sessions.authority,
        notifyResponseByteRead: (stream) => sessions.notifyResponseByteRead(stream),
        async request(method, path, headers, options) {
          const stream = await sessions.request(method, path, { ...headers, ...authorization }, options);
          const release = () => {
            stream.close(constants.NGHTTP2_CANCEL);
            stream.resume().destroy();
          };
          if (over.aborted) release();
          else over.addEventListener("abort", release);
          return stream;
        },
      },
    });
  }

  /** An open link that is idle does not keep the process alive, but one that is still being made would. */
  idle(): void {
    if (this.#sessions.state() === "connecting") this.#sessions.abort();
  }

  close(): void {
    this.#sessions.abort();
  }

  typed(failure: unknown): QuothError {
    const { code, metadata, rawMessage, cause } = ConnectError.from(failure);
    const reason = metadata.get("quoth-reason");
    if (reason) {
      this.answered = true;
      const error = forReason(reason, rawMessage);
      error.retryAfterMs = Number(metadata.get("quoth-retry-after-ms")) || undefined;
      error.requestId = metadata.get("x-request-id") ?? undefined;
      return error;
    }
    if (code === Code.DeadlineExceeded) return this.late();
    if (code === Code.ResourceExhausted && !rawMessage.includes("ENHANCE_YOUR_CALM")) {
      return forReason("LIMIT_EXCEEDED", `the request is too large (${rawMessage}); the limit is 16 MiB`);
    }
    // Without a status the link failed. A server cancels the calls that outlast its grace when it stops.
    if (!metadata.has("grpc-status") || code === Code.Unavailable || code === Code.Canceled) {
      const fault = cause as { reason?: string; code?: string } | undefined;
      const why = String(fault?.reason || rawMessage || fault?.code)
        .split("\n")[0]
        ?.slice(0, 200);
      const expects = this.tls ? "that it uses TLS with a certificate that you trust" : "that it does not need TLS";
      const advice = `start it with quoth serve, or check the address and ${expects}`;
      return forReason("UNREACHABLE", `cannot reach a Quoth server at ${this.address} (${why}); ${advice}`);
    }
    return new QuothError(`${this.address} answered ${Code[code]} (${rawMessage}); check that it is a Quoth server`);
  }

  late(): QuothError {
    return forReason("DEADLINE", `${this.address} did not answer in time; try again, or raise the timeout`);
  }
}

/** Throws if it is not HOST:PORT. */
export function isLoopback(address: string): boolean {
  const shaped = typeof address === "string" && /^(\[[^\]]+\]|[^\s:/\\@?#]+):\d+$/.test(address);
  if (!shaped || !URL.canParse(`http://${address}`)) {
    throw invalid(`${quoted(address)} is not a server's address; give HOST:PORT, such as 127.0.0.1:50051`);
  }
  const host = new URL(`http://${address}`).hostname;
  return host === "localhost" || host === "[::1]" || (isIPv4(host) && host.startsWith("127."));
}

function trust(ca: ConnectOptions["ca"], serverName: string): ConnectionOptions {
  const options: ConnectionOptions = ca == null ? {} : { ca: roots(ca) };
  // TLS does not allow an IP address as the name that a client announces, though a certificate may be for one.
  if (isIP(serverName)) options.checkServerIdentity = (_, certificate) => checkServerIdentity(serverName, certificate);
  else if (serverName) options.servername = serverName;
  return options;
}

function roots(ca: string | Uint8Array): Buffer {
  if (ca instanceof Uint8Array) return Buffer.from(ca);
  if (typeof ca !== "string") throw invalid(`ca must be a PEM file's path or contents, not ${typeName(ca)}`);
  try {
    return ca.includes("-----BEGIN") ? Buffer.from(ca) : readFileSync(ca);
  } catch (error) {
    throw invalid(`cannot read the certificate ${ca}: ${(error as NodeJS.ErrnoException).code}`);
  }
}
