// Masks the secrets that are known by their shape: tokens and private keys. A door code or a wifi password stays.

import { BEFORE_A_TOKEN, PRIVATE_KEYS, TOKENS } from "./secret-shapes.js";

/** What is put in place of a secret. */
export const MASK = "[secret]";

const PATTERNS = [
  new RegExp(`(?:${BEFORE_A_TOKEN.join("|")})(?:${TOKENS.join("|")})`, "g"),
  new RegExp(PRIVATE_KEYS.join("|"), "g"),
];

/** Return the text with "[secret]" in place of each token and private key. Those that overlap share one mask. */
export function maskKnownSecrets(text: string): string {
  const matches = PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)]).sort((a, b) => a.index - b.index);
  let masked = "";
  let maskedUntil = 0;
  for (const { index, 0: secret } of matches) {
    if (index >= maskedUntil) masked += text.slice(maskedUntil, index) + MASK;
    maskedUntil = Math.max(maskedUntil, index + secret.length);
  }
  return masked + text.slice(maskedUntil);
}

/** Return a copy of a value such as JSON holds, with every text in it masked. A cycle is left for the encoder. */
export function maskValue<T>(value: T, ancestors: unknown[] = []): T {
  if (typeof value === "string") return maskKnownSecrets(value) as T;
  if (typeof value !== "object" || value === null || ancestors.includes(value)) return value;

  const mask = (item: unknown) => maskValue(item, [...ancestors, value]);
  if (Array.isArray(value)) return value.map(mask) as T;
  if (value instanceof Set) return new Set([...value].map(mask)) as T;
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return value;
  return Object.fromEntries(Object.entries(value).map((entry) => entry.map(mask)));
}
