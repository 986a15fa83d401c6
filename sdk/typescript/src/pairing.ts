import { X509Certificate } from "node:crypto";
import { networkInterfaces } from "node:os";
import { checkNames, checkOptions, quoted, text } from "./arguments.js";
import { isLoopback } from "./channel.js";
import { invalid } from "./errors.js";
import { reachable } from "./lan.js";
import { formatLink, type LinkParts, parseLink } from "./link.js";
import { Memory } from "./memory.js";
import type { PairedConnectOptions, PairOptions } from "./options.js";

/** Tells a device where its server is, whom to trust, and which key and scope to use. */
export class Pairing {
  readonly address: string;
  readonly scope: string;
  readonly tls: boolean;
  /** The one to trust, in DER. Without it, the usual authorities are trusted. */
  readonly certificate: Uint8Array | undefined;
  /** The name that the server's certificate must have, if that is not the address. */
  readonly serverName: string | undefined;
  readonly #key: string;

  private constructor({ address, scope, key, tls, certificate, serverName }: LinkParts) {
    this.address = address;
    this.scope = scope;
    this.tls = tls;
    this.certificate = certificate;
    this.serverName = serverName;
    this.#key = key;
  }

  /** Make a key that may read, write and delete in one scope. It needs a key with `admin`. */
  static async create(memory: Memory, scope: string, options: PairOptions = {}): Promise<Pairing> {
    const connection = Memory.connectionOf(memory);
    const { address: given, name, expiresAt, ...call } = checkOptions(options, "address", "name", "expiresAt");
    if (!text(scope, "scope") || scope.includes("*")) throw invalid(`${quoted(scope)} is not one scope's name`);
    const { listener } = await memory.status(call);
    const bound = isLoopback(connection.address) ? listener.address : undefined;
    const address = given ?? (bound ? reachable(bound, networkInterfaces()) : connection.address);
    isLoopback(address); // Before the key is made, so that a malformed address leaves none behind.
    const permissions = ["read", "write", "delete"] as const;
    const key = await memory.createKey(name ?? "paired device", { permissions, scopes: scope, expiresAt, ...call });
    // A server behind a proxy knows nothing of the TLS that its clients use.
    return new Pairing({ ...listener, address, scope, key: key.secret, tls: listener.tls || connection.tls });
  }

  /** Line breaks, spaces and quotes that copying has added are ignored. No error repeats any of the link. */
  static parse(link: string): Pairing {
    return new Pairing(parseLink(link));
  }

  /** `console.log` and `JSON.stringify` leave out this and the link. */
  get key(): string {
    return this.#key;
  }

  /** It holds the key, so keep it as secret. */
  get link(): string {
    return formatLink(this);
  }

  connect(options: PairedConnectOptions = {}): Memory {
    checkNames(options, ["ca", "timeoutMs", "retryForMs"]);
    const { address, key, tls, certificate, serverName } = this;
    const ca = certificate ? new X509Certificate(certificate).toString() : options.ca;
    return Memory.connect(address, { ...options, key, tls, ca, serverName });
  }
}
