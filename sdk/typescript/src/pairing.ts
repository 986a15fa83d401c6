// Pairing a device with a server by a link. The Python SDK reads and writes the same links.

import { X509Certificate } from "node:crypto";
import { type NetworkInterfaceInfo, networkInterfaces } from "node:os";
import { checkNames, checkOptions, checkString, describeValue, typeName } from "./arguments.js";
import { invalidRequest, type QuothError } from "./errors.js";
import { Memory } from "./memory.js";
import { checkAddress, isLoopback } from "./transport/channel.js";
import type { PairedConnectOptions, PairOptions } from "./types/admin.js";

const LINK_PREFIX = "quoth://pair?";
const LINK_VERSION = "1";
const MAX_LINK_LENGTH = 8000;
const SURROUNDING_QUOTES = /^["'“”‘’<>]+|["'“”‘’<>]+$/g;
// The bridges of containers and virtual machines, and tunnels, none of which a device on the same network is on.
const VIRTUAL_INTERFACE =
  /^(docker|br-|veth|virbr|lxc|lxd|cni|podman|vmnet|vmware|vboxnet|bridge|u?tun|tap|wg|tailscale|zt)/i;
const LINK_LOCAL_PREFIX = "169.254.";

/** The fields of a pairing link. */
interface LinkParts {
  address: string;
  scope: string;
  key: string;
  tls: boolean;
  certificate: Uint8Array | undefined;
  serverName: string | undefined;
}

/** What a device needs to use one scope: where its server is, which certificate to trust, and a key. */
export class Pairing {
  readonly address: string;
  readonly scope: string;
  readonly tls: boolean;
  /** The certificate to trust, in DER. Without it, the usual authorities are trusted. */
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

  /** Pair a device, by making a key that may read, write and delete in one scope. This needs a key with `admin`. */
  static async create(memory: Memory, scope: string, options: PairOptions = {}): Promise<Pairing> {
    const connection = Memory.connectionOf(memory);
    checkOptions(options, "address", "name", "expiresAt");
    const { address: requestedAddress, name, expiresAt, ...callOptions } = options;
    if (!checkString(scope, "scope") || scope.includes("*")) {
      throw invalidRequest(`${describeValue(scope)} is not one scope's name`);
    }

    const { listener } = await memory.status(callOptions);
    const boundAddress = isLoopback(connection.address) ? listener.address : undefined;
    const address =
      requestedAddress ?? (boundAddress ? findLanAddress(boundAddress, networkInterfaces()) : connection.address);
    checkAddress(address); // Before the key is made, so that a malformed address leaves none behind.

    const permissions = ["read", "write", "delete"] as const;
    const key = await memory.createKey(name ?? "paired device", {
      permissions,
      scopes: scope,
      expiresAt,
      ...callOptions,
    });
    // A server behind a proxy knows nothing of the TLS that its clients use.
    return new Pairing({ ...listener, address, scope, key: key.secret, tls: listener.tls || connection.tls });
  }

  /**
   * Read a pairing link.
   *
   * Line breaks, spaces and quotes that copying has added are ignored. No error repeats any of the link.
   */
  static parse(link: string): Pairing {
    return new Pairing(parseLink(link));
  }

  /** The device's key. `console.log` and `JSON.stringify` leave out both this and the link. */
  get key(): string {
    return this.#key;
  }

  /** The pairing as a link. It holds the key, so keep it just as secret. */
  get link(): string {
    return formatLink(this);
  }

  /** Return a client of the paired server. */
  connect(options: PairedConnectOptions = {}): Memory {
    checkNames(options, ["ca", "timeoutMs", "retryForMs"]);
    const { address, key, tls, certificate, serverName } = this;
    const ca = certificate ? new X509Certificate(certificate).toString() : options.ca;
    return Memory.connect(address, { ...options, key, tls, ca, serverName });
  }
}

/** Return a pairing as a link, leaving out the fields that are empty. */
function formatLink({ address, scope, key, tls, certificate, serverName }: LinkParts): string {
  const fields = {
    address,
    scope,
    key,
    tls: tls ? undefined : "0",
    name: serverName,
    cert: certificate && Buffer.from(certificate).toString("base64url"),
    // The version comes last, so that a link which was cut short anywhere is noticed.
    v: LINK_VERSION,
  };

  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) {
    if (value) query.append(name, value);
  }
  return LINK_PREFIX + query.toString().replaceAll("%3A", ":").replaceAll("%7E", "~");
}

/** Return the fields of a link, or throw an error that repeats none of the link. */
function parseLink(text: string): LinkParts {
  if (typeof text !== "string") throw invalidRequest(`a pairing link must be a string, not ${typeName(text)}`);
  const link = text
    .slice(0, 2 * MAX_LINK_LENGTH)
    .replace(/\s/g, "")
    .replace(SURROUNDING_QUOTES, "");
  if (!link.toLowerCase().startsWith(LINK_PREFIX) || link.length > MAX_LINK_LENGTH) {
    throw invalidRequest(`that is not a pairing link, which begins ${LINK_PREFIX}; make one with quoth pair`);
  }

  const query = new URLSearchParams(link.slice(LINK_PREFIX.length).split("#")[0]);
  const fields = Object.fromEntries([...query].filter(([, value]) => value));
  const { address, scope, key, tls, name, cert, v: version } = fields;
  if (!address || !scope || !key || !version) throw damagedLinkError();
  if (version !== LINK_VERSION) {
    throw invalidRequest("the pairing link is from a newer release of Quoth, or has stray text at its end");
  }
  try {
    checkAddress(address);
  } catch {
    throw damagedLinkError(); // Its own message would repeat a part of the link, which may have run into the key.
  }

  const certificate = cert ? decodeCertificate(cert) : undefined;
  return { address, scope, key, tls: tls !== "0", certificate, serverName: name };
}

/** Return the DER bytes of a link's certificate, or throw if they are damaged. */
function decodeCertificate(encoded: string): Uint8Array {
  const bytes = Buffer.from(encoded, "base64url");
  if (!isCertificate(bytes)) throw damagedLinkError();
  return Uint8Array.from(bytes);
}

function isCertificate(bytes: Buffer): boolean {
  try {
    return new X509Certificate(bytes).raw.equals(bytes);
  } catch {
    return false;
  }
}

function damagedLinkError(): QuothError {
  return invalidRequest("the pairing link is cut short or damaged; copy all of it, or scan the QR code");
}

/**
 * Return the address at which other devices reach a server on this machine that listens on `boundAddress`.
 *
 * If the machine is on several networks this throws and does not guess, since a device keeps its link.
 * @internal
 */
export function findLanAddress(boundAddress: string, interfaces: NodeJS.Dict<NetworkInterfaceInfo[]>): string {
  const port = /^(?:0\.0\.0\.0|\[::\]):(\d+)$/.exec(boundAddress)?.[1];
  if (!port) return boundAddress;

  const allAddresses: string[] = [];
  const physicalAddresses: string[] = [];
  for (const [name, entries = []] of Object.entries(interfaces)) {
    for (const { family, internal, address } of entries) {
      if (family !== "IPv4" || internal || address.startsWith(LINK_LOCAL_PREFIX)) continue;
      allAddresses.push(`${address}:${port}`);
      if (!VIRTUAL_INTERFACE.test(name)) physicalAddresses.push(`${address}:${port}`);
    }
  }

  const [first, ...others] = physicalAddresses;
  if (first && others.length === 0) return first;
  const hint = allAddresses.length > 0 ? `such as ${allAddresses.join(" or ")}` : "as HOST:PORT";
  throw invalidRequest(`this machine's network address is unclear; give the address, ${hint}`);
}
