// The entries in an outbox's file, and all SQL on them.
// docs/guides/outbox.md gives the format, which the Python SDK shares.

import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { decodeRecord } from "../convert/records.js";
import type { QuothError } from "../errors.js";
import * as pb from "../gen/quoth/v1/record_pb.js";
import type { OutboxAction, OutboxEntry, OutboxStatus } from "../types/outbox.js";
import { type Database, OutboxFile } from "./file.js";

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

/** A record or an edit to be queued. */
export interface OutboxWrite {
  action: OutboxAction;
  subject: string;
  value?: string;
  record?: pb.Record;
}

/** A write as it is read back from the file. */
export interface QueuedWrite extends OutboxWrite {
  id: number;
  value: string;
}

/** What became of an entry that was sent. Without an error, the entry is finished. */
interface EntryOutcome {
  id: number;
  error?: string | undefined;
}

interface EntryRow extends Omit<OutboxEntry, "record" | "error"> {
  record: Buffer;
  error: string | null;
}

/** The entries of one outbox, and the last error that held up each scope. */
export class EntryStore {
  readonly #file: OutboxFile;

  constructor(path: string) {
    this.#file = new OutboxFile(path, MIGRATIONS);
  }

  /** The path of the file. */
  get path(): string {
    return this.#file.path;
  }

  /** Queue writes to a scope, in one commit. */
  append(scope: string, writes: OutboxWrite[]): void {
    this.#file.writeTransaction((db) => insertWrites(db, scope, writes));
  }

  /**
   * Erase the records that are still queued, and queue their deletes all the same, since a record may be on its way.
   */
  deleteRecords(scope: string, recordIds: string[], externalIds: string[]): void {
    const erased = this.#file.writeTransaction((db) => {
      insertWrites(db, scope, [
        ...externalIds.map((subject): OutboxWrite => ({ action: "delete", subject })),
        ...recordIds.map((subject): OutboxWrite => ({ action: "delete_by_record_id", subject })),
      ]);
      const eraseQuery = `DELETE FROM entries
        WHERE scope = ? AND action IN ('record', 'correct') AND subject IN (SELECT value FROM json_each(?))`;
      return db.prepare(eraseQuery).run(scope, JSON.stringify(externalIds)).changes;
    });
    if (erased > 0) this.#file.vacuum();
  }

  /** Return the scopes that have entries to send. */
  pendingScopes(): string[] {
    const query = "SELECT DISTINCT scope FROM entries WHERE error IS NULL";
    return this.#file.readTransaction((db) => db.prepare<[], string>(query).pluck().all());
  }

  /** Return a scope's oldest pending entry and, if that is a record, the records that directly follow it. */
  nextBatch(scope: string): QueuedWrite[] {
    const query = "SELECT * FROM entries WHERE scope = ? AND error IS NULL ORDER BY id LIMIT ?";
    return this.#file.readTransaction((db) => {
      const batch: QueuedWrite[] = [];
      let bytes = 0;
      for (const row of db.prepare<unknown[], EntryRow>(query).iterate(scope, BATCH_ENTRIES)) {
        if (batch.length > 0 && row.action !== "record") break;
        batch.push({ ...row, record: this.#parseRecord(row) });
        bytes += row.record.length;
        if (row.action !== "record" || bytes >= BATCH_BYTES) break;
      }
      return batch;
    });
  }

  /** Remove the entries that are finished, and set the others aside with their errors. */
  applyOutcomes(scope: string, outcomes: EntryOutcome[]): void {
    const nothingPending = this.#file.writeTransaction((db) => {
      const remove = db.prepare("DELETE FROM entries WHERE id = ?");
      const setAside = db.prepare("UPDATE entries SET error = ? WHERE id = ?");
      for (const { id, error } of outcomes) {
        if (error === undefined) remove.run(id);
        else setAside.run(error, id);
      }
      db.prepare("DELETE FROM obstacles WHERE scope = ?").run(scope);
      return !db.prepare("SELECT 1 FROM entries WHERE error IS NULL").get();
    });
    if (nothingPending) this.#file.vacuum();
  }

  /** Store the error that is holding up these scopes, for `status` to show. */
  saveObstacle(scopes: string[], { reason, message }: QuothError): void {
    this.#file.writeTransaction((db) => {
      const upsert = db.prepare("INSERT OR REPLACE INTO obstacles VALUES (?, ?, ?)");
      for (const scope of scopes) upsert.run(scope, reason, message);
    });
  }

  /** Return the counts of entries, and an error that is holding up the pending ones. */
  status(): OutboxStatus {
    const countsQuery = "SELECT count(*) - count(error) AS pending, count(error) AS rejected FROM entries";
    const obstaclesQuery = "SELECT * FROM obstacles WHERE scope IN (SELECT scope FROM entries WHERE error IS NULL)";
    return this.#file.readTransaction((db) => {
      const { pending, rejected } = db.prepare(countsQuery).get() as { pending: number; rejected: number };
      const obstacle = db.prepare<[], { message: string; reason: string }>(obstaclesQuery).get();
      return { pending, rejected, error: obstacle?.message, reason: obstacle?.reason };
    });
  }

  /** Return either the rejected entries or the pending ones, oldest first. */
  list({ rejected }: { rejected: boolean }): OutboxEntry[] {
    const query = "SELECT * FROM entries WHERE (error IS NOT NULL) = ? ORDER BY id";
    const rows = this.#file.readTransaction((db) => db.prepare<[number], EntryRow>(query).all(Number(rejected)));
    return rows.map((row) => {
      const record = this.#parseRecord(row);
      return { ...row, record: record && decodeRecord(record), error: row.error ?? undefined };
    });
  }

  /** Make rejected entries pending again, and return how many there were. */
  requeue(ids: number[]): number {
    return this.#runForEachId(ids, "UPDATE entries SET error = NULL WHERE id = ? AND error IS NOT NULL");
  }

  /** Erase entries, and return how many there were. */
  discard(ids: number[]): number {
    const count = this.#runForEachId(ids, "DELETE FROM entries WHERE id = ?");
    this.#file.vacuum();
    return count;
  }

  /** Run a statement once for each id, in one commit, and return how many rows changed. */
  #runForEachId(ids: number[], query: string): number {
    return this.#file.writeTransaction((db) => {
      const statement = db.prepare(query);
      let changed = 0;
      for (const id of ids) changed += statement.run(id).changes;
      return changed;
    });
  }

  /** Return a row's record, or undefined if the row is an edit or its bytes are damaged. */
  #parseRecord({ action, record }: EntryRow): pb.Record | undefined {
    try {
      return action === "record" ? fromBinary(pb.RecordSchema, record) : undefined;
    } catch {
      return undefined;
    }
  }
}

function insertWrites(db: Database, scope: string, writes: OutboxWrite[]): void {
  const statement = db.prepare("INSERT INTO entries (scope, action, subject, value, record) VALUES (?, ?, ?, ?, ?)");
  for (const { action, subject, value, record } of writes) {
    const recordBytes = record ? toBinary(pb.RecordSchema, record) : Buffer.alloc(0);
    statement.run(scope, action, subject, value ?? "", recordBytes);
  }
}
