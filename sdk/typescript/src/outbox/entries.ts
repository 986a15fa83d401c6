// What an outbox's file holds. docs/outbox.md gives the format, which the Python SDK shares.

import { fromBinary, toBinary } from "@bufbuild/protobuf";
import * as decoding from "../decoding.js";
import type { QuothError } from "../errors.js";
import * as pb from "../gen/quoth/v1/record_pb.js";
import { OutboxFile } from "./file.js";
import type { Database } from "./sqlite.js";
import type { OutboxAction, OutboxEntry, OutboxStatus } from "./types.js";

const MIGRATIONS = [
  `CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        scope TEXT NOT NULL,
        action TEXT NOT NULL,
        subject TEXT NOT NULL,
        value TEXT NOT NULL,
        record BLOB NOT NULL,
        error TEXT
    );
    CREATE INDEX entries_waiting ON entries (scope, id) WHERE error IS NULL;
    CREATE TABLE obstacles (scope TEXT PRIMARY KEY, reason TEXT NOT NULL, message TEXT NOT NULL)`,
];
const BATCH_ENTRIES = 500;
const BATCH_BYTES = 2 * 1024 * 1024;

export interface Write {
  action: OutboxAction;
  subject: string;
  value?: string;
  record?: pb.Record;
}

export interface Queued extends Write {
  id: number;
  value: string;
}

/** Without an error the entry is done with. */
export interface Outcome {
  id: number;
  error?: string | undefined;
}

interface Row extends Omit<OutboxEntry, "record" | "error"> {
  record: Buffer;
  error: string | null;
}

export class Entries {
  readonly #file: OutboxFile;

  constructor(path: string) {
    this.#file = new OutboxFile(path, MIGRATIONS);
  }

  get path(): string {
    return this.#file.path;
  }

  append(scope: string, writes: Write[]): void {
    this.#file.writing((db) => insert(db, scope, writes));
  }

  /** Erase what is still here, and queue the deletes all the same: a record may be on its way. */
  withdraw(scope: string, recordIds: string[], externalIds: string[]): void {
    const erased = this.#file.writing((db) => {
      insert(db, scope, [
        ...externalIds.map((subject): Write => ({ action: "delete", subject })),
        ...recordIds.map((subject): Write => ({ action: "delete_by_record_id", subject })),
      ]);
      const erase = `DELETE FROM entries
        WHERE scope = ? AND action IN ('record', 'correct') AND subject IN (SELECT value FROM json_each(?))`;
      return db.prepare(erase).run(scope, JSON.stringify(externalIds)).changes;
    });
    if (erased > 0) this.#file.scrub();
  }

  waitingScopes(): string[] {
    const query = "SELECT DISTINCT scope FROM entries WHERE error IS NULL";
    return this.#file.reading((db) => db.prepare<[], string>(query).pluck().all());
  }

  /** A scope's oldest entry and, if that is a record, the records that directly follow it. */
  nextBatch(scope: string): Queued[] {
    const query = "SELECT * FROM entries WHERE scope = ? AND error IS NULL ORDER BY id LIMIT ?";
    return this.#file.reading((db) => {
      const batch: Queued[] = [];
      let bytes = 0;
      for (const row of db.prepare<unknown[], Row>(query).iterate(scope, BATCH_ENTRIES)) {
        if (batch.length > 0 && row.action !== "record") break;
        batch.push({ ...row, record: this.#record(row) });
        bytes += row.record.length;
        if (row.action !== "record" || bytes >= BATCH_BYTES) break;
      }
      return batch;
    });
  }

  /** Remove the entries that are done with, and set the others aside with their errors. */
  settle(scope: string, outcomes: Outcome[]): void {
    const emptied = this.#file.writing((db) => {
      const remove = db.prepare("DELETE FROM entries WHERE id = ?");
      const setAside = db.prepare("UPDATE entries SET error = ? WHERE id = ?");
      for (const { id, error } of outcomes) {
        if (error === undefined) remove.run(id);
        else setAside.run(error, id);
      }
      db.prepare("DELETE FROM obstacles WHERE scope = ?").run(scope);
      return !db.prepare("SELECT 1 FROM entries WHERE error IS NULL").get();
    });
    if (emptied) this.#file.scrub();
  }

  noteObstacle(scopes: string[], { reason, message }: QuothError): void {
    this.#file.writing((db) => {
      const note = db.prepare("INSERT OR REPLACE INTO obstacles VALUES (?, ?, ?)");
      for (const scope of scopes) note.run(scope, reason, message);
    });
  }

  status(): OutboxStatus {
    const counts = "SELECT count(*) - count(error) AS pending, count(error) AS rejected FROM entries";
    const obstacles = "SELECT * FROM obstacles WHERE scope IN (SELECT scope FROM entries WHERE error IS NULL)";
    return this.#file.reading((db) => {
      const { pending, rejected } = db.prepare(counts).get() as { pending: number; rejected: number };
      const obstacle = db.prepare<[], { message: string; reason: string }>(obstacles).get();
      return { pending, rejected, error: obstacle?.message, reason: obstacle?.reason };
    });
  }

  listed({ rejected }: { rejected: boolean }): OutboxEntry[] {
    const query = "SELECT * FROM entries WHERE (error IS NOT NULL) = ? ORDER BY id";
    const rows = this.#file.reading((db) => db.prepare<[number], Row>(query).all(Number(rejected)));
    return rows.map((row) => {
      const record = this.#record(row);
      return { ...row, record: record && decoding.record(record), error: row.error ?? undefined };
    });
  }

  requeue(ids: number[]): number {
    return this.#forEach(ids, "UPDATE entries SET error = NULL WHERE id = ? AND error IS NOT NULL");
  }

  discard(ids: number[]): number {
    const count = this.#forEach(ids, "DELETE FROM entries WHERE id = ?");
    this.#file.scrub();
    return count;
  }

  /** Returns how many rows were changed. */
  #forEach(ids: number[], query: string): number {
    return this.#file.writing((db) => {
      const statement = db.prepare(query);
      return ids.reduce((count, id) => count + statement.run(id).changes, 0);
    });
  }

  /** Nothing if it is an edit, or its bytes are damaged. */
  #record({ action, record }: Row): pb.Record | undefined {
    try {
      return action === "record" ? fromBinary(pb.RecordSchema, record) : undefined;
    } catch {
      return undefined;
    }
  }
}

function insert(db: Database, scope: string, writes: Write[]): void {
  const statement = db.prepare("INSERT INTO entries (scope, action, subject, value, record) VALUES (?, ?, ?, ?, ?)");
  for (const { action, subject, value, record } of writes) {
    statement.run(scope, action, subject, value ?? "", record ? toBinary(pb.RecordSchema, record) : Buffer.alloc(0));
  }
}
