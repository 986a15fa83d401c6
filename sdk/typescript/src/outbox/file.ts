// An outbox's files on a device: a small SQLite database that processes may share, and the lock that one sender holds.

import { closeSync, existsSync, mkdirSync, openSync, realpathSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type Sqlite from "better-sqlite3";
import { QuothError } from "../errors.js";

const APPLICATION_ID = Buffer.from("QOut").readInt32BE(); // Tells an outbox from other databases.
const BUSY_TIMEOUT_MS = 30_000;
// The sender lock is polled. SQLite's own waiting would block the event loop, and with it a holder in this process.
const LOCK_POLL_MS = 100;

/** An open connection to a SQLite file. */
export type Database = Sqlite.Database;

let driver: typeof Sqlite | undefined;

/**
 * The SQLite file of an outbox.
 *
 * Only its owner can read it, a commit outlasts a power cut, and no log keeps what was deleted.
 */
export class OutboxFile {
  /** The path with symbolic links followed, so that every name for the file leads to one sender lock. */
  readonly path: string;
  readonly #Sqlite = sqliteDriver();

  /** Make the file if it is missing, and run the migrations that it lacks. Each migration makes the next version. */
  constructor(path: string, migrations: readonly string[]) {
    this.path = resolve(path);
    this.path = this.#withFileErrors(() => {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      // Open it only if it is missing: closing any handle on it drops this process's SQLite locks.
      if (!existsSync(this.path)) closeSync(openSync(this.path, "a", 0o600));
      return realpathSync(this.path);
    });
    this.writeTransaction((db) => this.#migrate(db, migrations));
  }

  /** Run `work` in one read transaction. */
  readTransaction<T>(work: (db: Database) => T): T {
    return this.#withConnection((db) => db.transaction(work).deferred(db));
  }

  /** Run `work` in one write transaction, which is durable when this returns. */
  writeTransaction<T>(work: (db: Database) => T): T {
    return this.#withConnection((db) => {
      db.exec("PRAGMA synchronous=EXTRA; PRAGMA secure_delete=ON");
      return db.transaction(work).immediate(db);
    });
  }

  /** Rewrite the file, since even a secure delete can leave a copy of a row that once moved between pages. */
  vacuum(): void {
    this.#withConnection((db) => db.exec("PRAGMA temp_store=MEMORY; VACUUM"));
  }

  /** Return the error which says that this file cannot be used as an outbox. */
  unusableError(cause: string): QuothError {
    return new QuothError(`cannot use ${this.path} as an outbox: ${cause}`, "LOCAL_FILE");
  }

  #migrate(db: Database, migrations: readonly string[]): void {
    const readNumber = (query: string) => db.prepare(query).pluck().get() as number;
    const version = readNumber("PRAGMA user_version");
    const hasSchema = readNumber("SELECT count(*) FROM sqlite_master") > 0;
    if (hasSchema && readNumber("PRAGMA application_id") !== APPLICATION_ID) {
      throw this.unusableError("it is a database of another kind");
    }
    if (version > migrations.length) throw this.unusableError("a newer release of Quoth wrote it; upgrade Quoth");
    if (version === migrations.length) return;

    for (const script of migrations.slice(version)) db.exec(script);
    db.exec(`PRAGMA application_id=${APPLICATION_ID}; PRAGMA user_version=${migrations.length}`);
  }

  /** Run `work` on a new connection. No connection is kept, so an outbox needs no closing. */
  #withConnection<T>(work: (db: Database) => T): T {
    return this.#withFileErrors(() => {
      const db = new this.#Sqlite(this.path, { timeout: BUSY_TIMEOUT_MS, fileMustExist: true });
      try {
        return work(db);
      } finally {
        db.close();
      }
    });
  }

  /** Run `work`, turning any failure into a QuothError that names the file. */
  #withFileErrors<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof QuothError ? error : this.unusableError((error as Error).message);
    }
  }
}

/**
 * Wait for an outbox's sender lock, and run `work` while holding it.
 *
 * Two senders could reorder edits. A SQLite lock works within a process too, and ends with its process.
 */
export async function withSenderLock<T>(outboxPath: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const path = `${outboxPath}.lock`;
  let lock = tryLock(path);
  while (!lock) {
    await sleep(LOCK_POLL_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
    lock = tryLock(path);
  }
  try {
    return await work();
  } finally {
    lock.close();
  }
}

/** Take the lock and return the connection that holds it, or return undefined if another sender has it. */
function tryLock(path: string): Database | undefined {
  let lock: Database | undefined;
  try {
    // Open it only if it is missing: closing any handle on it drops this process's SQLite locks.
    if (!existsSync(path)) writeFileSync(path, "", { flag: "a", mode: 0o600 });
    const Driver = sqliteDriver();
    lock = new Driver(path, { timeout: 0 });
    // A killed holder leaves no journal behind if that is in memory. better-sqlite3 ignores journal_mode=OFF.
    return lock.exec("PRAGMA journal_mode=MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    lock?.close();
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === "SQLITE_BUSY") return undefined;
    throw new QuothError(`cannot lock ${path}: ${message}`, "LOCAL_FILE");
  }
}

/** Return better-sqlite3, which is optional and so is loaded only once an outbox is opened. */
function sqliteDriver(): typeof Sqlite {
  driver ??= loadSqliteDriver();
  return driver;
}

function loadSqliteDriver(): typeof Sqlite {
  try {
    const loaded: typeof Sqlite = createRequire(import.meta.url)("better-sqlite3");
    new loaded(":memory:").close(); // Its native part is not loaded until then.
    return loaded;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const problem =
      code === "MODULE_NOT_FOUND"
        ? "is not installed; run npm install better-sqlite3@12"
        : `cannot be loaded (${message.split("\n")[0]}); run npm rebuild better-sqlite3`;
    throw new QuothError(`an outbox needs the package better-sqlite3, which ${problem}`, "MISSING_EXTRA");
  }
}
