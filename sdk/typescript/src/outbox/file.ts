// A small SQLite file on a client's device, which processes may share.

import { closeSync, existsSync, mkdirSync, openSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { QuothError } from "../errors.js";
import { type Database, sqlite } from "./sqlite.js";

const MARK = Buffer.from("QOut").readInt32BE(); // Tells an outbox from other databases.
const LOCK_WAIT_MS = 30_000;

/** Only its owner can read it, a commit outlasts a power cut, and no log keeps what was deleted. */
export class OutboxFile {
  /** With symbolic links followed, so that every name for the file leads to one sender lock. */
  readonly path: string;
  readonly #Sqlite = sqlite();

  /** Each migration makes the next version. */
  constructor(path: string, migrations: readonly string[]) {
    this.path = resolve(path);
    this.path = this.#reported(() => {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      // Only if it is missing: closing any handle on it drops this process's SQLite locks.
      if (!existsSync(this.path)) closeSync(openSync(this.path, "a", 0o600));
      return realpathSync(this.path);
    });
    this.writing((db) => this.#migrate(db, migrations));
  }

  reading<T>(work: (db: Database) => T): T {
    return this.#connected((db) => db.transaction(work).deferred(db));
  }

  /** One transaction, which is durable when this returns. */
  writing<T>(work: (db: Database) => T): T {
    return this.#connected((db) => {
      db.exec("PRAGMA synchronous=EXTRA; PRAGMA secure_delete=ON");
      return db.transaction(work).immediate(db);
    });
  }

  /** Rewrite the file. Even a secure delete can leave a copy of a row that once moved between pages. */
  scrub(): void {
    this.#connected((db) => db.exec("PRAGMA temp_store=MEMORY; VACUUM"));
  }

  unusable(cause: string): QuothError {
    return new QuothError(`cannot use ${this.path} as an outbox: ${cause}`, "LOCAL_FILE");
  }

  #migrate(db: Database, migrations: readonly string[]): void {
    const number = (query: string) => db.prepare(query).pluck().get() as number;
    const version = number("PRAGMA user_version");
    if (number("SELECT count(*) FROM sqlite_master") > 0 && number("PRAGMA application_id") !== MARK) {
      throw this.unusable("it is a database of another kind");
    }
    if (version > migrations.length) throw this.unusable("a newer release of Quoth wrote it; upgrade Quoth");
    if (version === migrations.length) return;
    for (const script of migrations.slice(version)) db.exec(script);
    db.exec(`PRAGMA application_id=${MARK}; PRAGMA user_version=${migrations.length}`);
  }

  /** No connection is kept, so an outbox needs no closing. */
  #connected<T>(work: (db: Database) => T): T {
    return this.#reported(() => {
      const db = new this.#Sqlite(this.path, { timeout: LOCK_WAIT_MS, fileMustExist: true });
      try {
        return work(db);
      } finally {
        db.close();
      }
    });
  }

  #reported<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof QuothError ? error : this.unusable((error as Error).message);
    }
  }
}
