import { checkNames, isIterable, recordIds, text, typeName } from "../arguments.js";
import * as encoding from "../encoding.js";
import { invalid, RejectedError } from "../errors.js";
import type { OneOrMany, RecordFields, RecordIds } from "../options.js";
import type { MemoryRecord } from "../types.js";
import type { Entries, Write } from "./entries.js";

/** The writes of a Scope, from `Outbox.scope`. Each is durable here when it returns, and they are sent in order. */
export class OutboxScope {
  readonly name: string;
  readonly #entries: Entries;
  readonly #added: () => void;

  /** @internal */
  constructor(entries: Entries, name: string, added: () => void) {
    this.name = text(name, "scope");
    this.#entries = entries;
    this.#added = added;
  }

  /** Queue one record, and return its external id. */
  remember(text: string, fields: RecordFields = {}): string {
    checkNames(fields, encoding.RECORD_FIELDS, "field");
    const write = recordWrite({ ...fields, text }, new Date());
    this.#append([write]);
    return write.subject;
  }

  /**
   * Queue records in one commit, and return their external ids. One without a time gets the present.
   *
   * If one cannot even be encoded, this throws RejectedError and queues none.
   */
  ingest(records: Iterable<MemoryRecord>): string[] {
    if (!isIterable(records)) throw invalid(`records must be an iterable of records, not ${typeName(records)}`);
    const now = new Date();
    const writes = Array.from(records, (record) => recordWrite(record, now));
    this.#append(writes);
    return writes.map(({ subject }) => subject);
  }

  /** A record that is still in the outbox, and so has only an external id, is erased from it at once. */
  delete(which: OneOrMany<string> | RecordIds): void {
    const ids = recordIds(which);
    this.#entries.withdraw(this.name, ids.recordIds, ids.externalIds);
    this.#added();
  }

  /** Null removes the name. */
  nameSpeaker(speaker: string, name: string | null): void {
    this.#append([{ action: "name", subject: text(speaker, "speaker"), value: text(name ?? "", "name") }]);
  }

  /** Null undoes the merge. */
  mergeSpeakers(speaker: string, into: string | null): void {
    this.#append([{ action: "merge", subject: text(speaker, "speaker"), value: text(into ?? "", "into") }]);
  }

  /** Null leaves the scope without an owner. */
  setOwner(speaker: string | null): void {
    this.#append([{ action: "owner", subject: text(speaker ?? "", "speaker") }]);
  }

  /** It takes the external id, since a record that is not yet sent has no other. Null undoes the correction. */
  correctSpeaker(externalId: string, speaker: string | null): void {
    const subject = text(externalId, "externalId");
    this.#append([{ action: "correct", subject, value: text(speaker ?? "", "speaker") }]);
  }

  #append(writes: Write[]): void {
    this.#entries.append(this.name, writes);
    this.#added();
  }
}

function recordWrite(given: MemoryRecord, now: Date): Write {
  const encoded = encoding.record(given);
  if ("status" in encoded) throw new RejectedError(encoded);
  const record = encoded.message;
  record.time ||= encoding.moment(now, "time") ?? "";
  return { action: "record", subject: record.externalId, record };
}
