// Signing in and out, and what the key behind the session may do. The server enforces it; this only decides what to show.

import { call, credentials, request } from "./api.js";
import { keepHalf, storedHalf } from "./half.js";

/** @typedef {"read" | "write" | "delete" | "admin" | "operator" | "every scope"} Need */

/** @type {Wire<"GetStatusResponse"> | undefined} */
let current;

/** Whether the server takes this tab's session. Asking counts against no quota. */
export async function check() {
  const { signed_in } = await (await request("GET", "/console/session")).json();
  if (!signed_in) credentials.dispatchEvent(new Event("ended"));
  return Boolean(signed_in);
}

/** Whether the tab has a session. */
export async function resume() {
  current = (await check()) ? await call("AdminService/GetStatus", {}) : undefined;
  return signedIn();
}

/** Both this and `signOut` end the session that the cookie is of, whichever tab began it. @param {{key: string} | {link: string}} secret */
export async function signIn(secret) {
  const { half } = await (await request("POST", "/console/session", secret, undefined, storedHalf())).json();
  keepHalf(half);
}

export async function signOut() {
  await request("DELETE", "/console/session", undefined, undefined, storedHalf());
  keepHalf("");
}

export function forget() {
  current = undefined;
}

export function signedIn() {
  return current !== undefined;
}

/** As it was when the session began. */
export function status() {
  if (!current) throw new Error("sign in first");
  return current;
}

export function key() {
  return /** @type {Wire<"Key">} */ (status().key);
}

/** @param {Need[]} needs */
export function may(...needs) {
  const { permissions = [], scopes = [] } = current?.key ?? {};
  return needs.every((need) =>
    need === "every scope" ? scopes.includes("*") : permissions.includes(`PERMISSION_${need.toUpperCase()}`),
  );
}
