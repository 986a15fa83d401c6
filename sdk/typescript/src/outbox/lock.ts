// Two senders could reorder edits. A SQLite lock works within a process too, and ends with its process.

import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { QuothError } from "../errors.js";
import { type Database, sqlite } from "./sqlite.js";

const POLL_MS = 100; // SQLite's own waiting would block the event loop, and with it a holder in this process.

export async function asSoleSender<T>(outboxPath: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const path = `${outboxPath}.lock`;
  let lock = take(path);
  while (!lock) {
    await sleep(POLL_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
    lock = take(path);
  }
  try {
    return await work();
  } finally {
    lock.close();
  }
}

function take(path: string): Database | undefined {
  let lock: Database | undefined;
  try {
    // Only if it is missing: closing any handle on it drops this process's SQLite locks.
    if (!existsSync(path)) writeFileSync(path, "", { flag: "a", mode: 0o600 });
    lock = new (sqlite())(path, { timeout: 0 });
    // So that a killed holder leaves no journal behind. better-sqlite3 ignores journal_mode=OFF.
    return lock.exec("PRAGMA journal_mode=MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    lock?.close();
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === "SQLITE_BUSY") return undefined;
    throw new QuothError(`cannot lock ${path}: ${message}`, "LOCAL_FILE");
  }
}
