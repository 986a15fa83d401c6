// A pairing link as text. The Python SDK reads and writes the same.

import { X509Certificate } from "node:crypto";
import { typeName } from "./arguments.js";
import { isLoopback } from "./channel.js";
import { invalid, type QuothError } from "./errors.js";

const PREFIX = "quoth://pair?";
const VERSION = "1";
const LONGEST = 8000;
const QUOTES = /^["'“”‘’<>]+|["'“”‘’<>]+$/g;

export interface LinkParts {
  address: string;
  scope: string;
  key: string;
  tls: boolean;
  certificate: Uint8Array | undefined;
  serverName: string | undefined;
}

export function formatLink({ address, scope, key, tls, certificate, serverName }: LinkParts): string {
  const cert = certificate && Buffer.from(certificate).toString("base64url");
  // The version comes last, so that a link which was cut short anywhere is noticed.
  const parts = { address, scope, key, tls: tls ? undefined : "0", name: serverName, cert, v: VERSION };
  const query = new URLSearchParams(Object.entries(parts).filter((part): part is [string, string] => !!part[1]));
  return PREFIX + query.toString().replaceAll("%3A", ":").replaceAll("%7E", "~");
}

export function parseLink(given: string): LinkParts {
  if (typeof given !== "string") throw invalid(`a pairing link must be a string, not ${typeName(given)}`);
  const link = given
    .slice(0, 2 * LONGEST)
    .replace(/\s/g, "")
    .replace(QUOTES, "");
  if (!link.toLowerCase().startsWith(PREFIX) || link.length > LONGEST) {
    throw invalid(`that is not a pairing link, which begins ${PREFIX}; make one with quoth pair`);
  }
  const query = new URLSearchParams(link.slice(PREFIX.length).split("#")[0]);
  const { address, scope, key, tls, name, cert, v } = Object.fromEntries([...query].filter(([, value]) => value));
  if (!address || !scope || !key || !v) throw damaged();
  if (v !== VERSION) throw invalid("the pairing link is from a newer release of Quoth, or has stray text at its end");
  try {
    isLoopback(address);
  } catch {
    throw damaged(); // Its own message would repeat a part of the link, which may have run into the key.
  }
  return { address, scope, key, tls: tls !== "0", certificate: cert ? der(cert) : undefined, serverName: name };
}

function der(encoded: string): Uint8Array {
  const bytes = Buffer.from(encoded, "base64url");
  if (!isCertificate(bytes)) throw damaged();
  return Uint8Array.from(bytes);
}

function isCertificate(bytes: Buffer): boolean {
  try {
    return new X509Certificate(bytes).raw.equals(bytes);
  } catch {
    return false;
  }
}

function damaged(): QuothError {
  return invalid("the pairing link is cut short or damaged; copy all of it, or scan the QR code");
}
