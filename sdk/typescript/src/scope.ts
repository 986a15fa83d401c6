import { build, checkOptions, isPlainObject, many, recordIds, text } from "./arguments.js";
import { capture } from "./capture.js";
import { lastTurn, type Message } from "./chat.js";
import { type Connection, PAGE, unbounded } from "./connection.js";
import * as decoding from "./decoding.js";
import { Dynamics } from "./dynamics.js";
import * as encoding from "./encoding.js";
import { invalid, RejectedError } from "./errors.js";
import { exportScope, type Restored, restoreScope } from "./exports.js";
import type { ChatMessage, Claim } from "./facts.js";
import { MemoryService, WriteRequestSchema } from "./gen/quoth/v1/memory_service_pb.js";
import { settle } from "./indexing.js";
import type {
  CallOptions,
  CaptureOptions,
  ContextOptions,
  DaysOptions,
  IngestOptions,
  OneOrMany,
  RecallOptions,
  RecordIds,
  RecordsOptions,
  RememberOptions,
  RestoreOptions,
  RetentionOptions,
  TurnOptions,
  WatchOptions,
} from "./options.js";
import { context, finalPack, recallEvents } from "./recall.js";
import type { Ack, Day, MemoryRecord, Pack, RecallEvent, Retention, Speaker, StoredRecord, Watch } from "./types.js";
import { ingest } from "./upload.js";
import { ResumingWatch } from "./watch.js";

const rpc = MemoryService.method;
const LISTING_OPTIONS = [...encoding.FILTER_OPTIONS, "newestFirst", "archived", "pinned"] as const;

/** One memory, from `Memory.scope`. It is made by its first write, and until then reads as empty. */
export class Scope extends Dynamics {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    super(connection, name);
    this.#connection = connection;
  }

  /**
   * Store one record and return once it is indexed, or with `wait: false` once it is durable.
   *
   * Throws RejectedError for a bad record.
   */
  async remember(text: string, options: RememberOptions = {}): Promise<Ack> {
    checkOptions(options, ...encoding.RECORD_FIELDS, ...encoding.WRITE_OPTIONS);
    const { wait, replace, restore, signal, timeoutMs, ...fields } = options;
    const encoded = encoding.record({ ...fields, text });
    if ("status" in encoded) throw new RejectedError(encoded);
    const { waitForIndex, ...flags } = encoding.writeFlags(options);
    const request = build(WriteRequestSchema, { scope: this.name, records: [encoded.message], ...flags });
    let ack: Ack | undefined;
    return this.#connection.run(waitForIndex ? unbounded(options) : options, async (operation) => {
      // Only until it has an ack, so that an outage during the wait does not repeat the write.
      ack ??= decoding.ack(
        decoding.present((await operation.unary(rpc.write, request)).acks[0], "ack"),
        encoded.freshId,
      );
      if (ack.status === "REJECTED") throw new RejectedError(ack);
      if (waitForIndex) await settle(operation, [ack]);
      return ack;
    });
  }

  /**
   * Stream any number of records, and return their acks in order once they are indexed, or with `wait: false`
   * once they are durable.
   *
   * A rejected record does not stop the rest. If `records` throws, what it gave until then is stored first.
   */
  ingest(records: Iterable<MemoryRecord> | AsyncIterable<MemoryRecord>, options: IngestOptions = {}): Promise<Ack[]> {
    return ingest(this.#connection, this.name, records, options);
  }

  /**
   * Store messages, and return the claims that the rules draw from them. With `preview` it stores nothing.
   *
   * If a message is invalid, this throws RejectedError and stores none.
   */
  capture(messages: OneOrMany<MemoryRecord | ChatMessage | string>, options: CaptureOptions = {}): Promise<Claim[]> {
    return capture(this.#connection, this.name, messages, options);
  }

  /** The block to show a model before it answers the user's latest message. It is empty if there is nothing. */
  prepareContext(messages: OneOrMany<Message>, budget?: number, options: ContextOptions = {}): Promise<string> {
    return context(this.#connection, [this.name], messages, { ...options, budget });
  }

  /**
   * Store the user's latest messages and the replies to them, and return once they are durable.
   *
   * Pass the whole conversation or only its last turn. Instructions, reasoning, tool calls and their results are left
   * out. `speaker` is the user's. Throws RejectedError for a bad record, after storing the others.
   */
  async rememberTurn(messages: OneOrMany<Message>, options: TurnOptions = {}): Promise<Ack[]> {
    const { wait = false, signal, timeoutMs, ...fields } = checkOptions(options, ...encoding.RECORD_FIELDS, "wait");
    const records = lastTurn(messages, fields);
    const acks = records.length ? await this.ingest(records, { wait, signal, timeoutMs }) : [];
    const refused = acks.find((ack) => ack.status === "REJECTED");
    if (refused) throw new RejectedError(refused);
    return acks;
  }

  /** The best evidence for a query, or without one the latest records, within a budget. */
  recall(query?: string, options: RecallOptions = {}): Promise<Pack> {
    return finalPack(this.recallStream(query, options));
  }

  /** A reading, batches of evidence, then the pack. With `effort: "thorough"` a draft pack comes first. */
  recallStream(query?: string, options: RecallOptions = {}): AsyncGenerator<RecallEvent, void> {
    return recallEvents(this.#connection, [this.name], query, options);
  }

  /** Read a record by its id or by your own. Throws NotFoundError if there is no such record. */
  async get(which: string | { externalId: string }, options: CallOptions = {}): Promise<StoredRecord> {
    const id = isPlainObject(which)
      ? { case: "externalId" as const, value: text(which.externalId, "externalId") }
      : { case: "recordId" as const, value: text(which, "recordId") };
    const { record } = await this.#connection.call(rpc.getRecord, { scope: this.name, id }, checkOptions(options));
    return decoding.storedRecord(decoding.present(record, "record"));
  }

  /** Every record that passes the filter, by time and then arrival. */
  async *records(options: RecordsOptions = {}): AsyncGenerator<StoredRecord, void> {
    const { day, start } = checkOptions(options, ...LISTING_OPTIONS, "day", "start");
    const request = { ...this.#listing(options), day, startRecordId: start };
    yield* this.#connection.pages(rpc.listRecords, request, options, (page) => page.records.map(decoding.storedRecord));
  }

  /** The days on which those records were said, by their own UTC offsets, with how many each has. */
  async *days(options: DaysOptions = {}): AsyncGenerator<Day, void> {
    const request = this.#listing(checkOptions(options, ...LISTING_OPTIONS));
    yield* this.#connection.pages(rpc.listDays, request, options, (page) =>
      page.days.map(({ day, recordCount }) => ({ day, recordCount: Number(recordCount) })),
    );
  }

  #listing(options: DaysOptions) {
    const { newestFirst, archived, pinned } = options;
    return { scope: this.name, filter: encoding.filter(options), newestFirst, archived, pinned };
  }

  /**
   * Changes in commit order, without end, resuming by itself after an outage.
   *
   * It starts at once. Await its `started` before a write that it must see.
   */
  watch(options: WatchOptions = {}): Watch {
    return new ResumingWatch(this.#connection, this.name, options);
  }

  /** Erase records by their ids or by your own, and return how many there were. */
  async delete(which: OneOrMany<string> | RecordIds, options: CallOptions = {}): Promise<number> {
    checkOptions(options);
    let deleted = 0;
    for (const [field, ids] of Object.entries(recordIds(which))) {
      for (let start = 0; start < ids.length; start += PAGE) {
        const request = { scope: this.name, [field]: ids.slice(start, start + PAGE) };
        deleted += Number((await this.#connection.call(rpc.deleteRecords, request, options)).deleted);
      }
    }
    return deleted;
  }

  /** Erase a session's records, and return how many there were. */
  async deleteSession(session: string, options: CallOptions = {}): Promise<number> {
    const request = { scope: this.name, session };
    return Number((await this.#connection.call(rpc.deleteSession, request, checkOptions(options))).deleted);
  }

  /** Erase the whole scope, and return how many records it had. */
  async deleteScope(options: CallOptions = {}): Promise<number> {
    return Number((await this.#connection.call(rpc.deleteScope, { scope: this.name }, checkOptions(options))).deleted);
  }

  /** Erase records once their own time is this many days past, now and from now on. Null keeps them for ever. */
  async setRetention(days: number | null, options: RetentionOptions = {}): Promise<Retention> {
    if (days === undefined) throw invalid("days is missing; give a number, or null to keep records for ever");
    const request = { scope: this.name, days: days ?? 0, preview: checkOptions(options, "preview").preview };
    return decoding.retention(await this.#connection.call(rpc.setRetention, request, unbounded(options)));
  }

  /** Write the whole scope to a private file, compressed if its name ends in .gz. Returns how many records it had. */
  export(path: string, options: CallOptions = {}): Promise<number> {
    return exportScope(this.#connection, this.name, path, options);
  }

  /** Store what an export has and this scope lacks. Returns once it is indexed, or with `wait: false` durable. */
  restore(path: string, options: RestoreOptions = {}): Promise<Restored> {
    return restoreScope(this.#connection, this.name, path, options);
  }

  async speakers(options: CallOptions = {}): Promise<Speaker[]> {
    const { speakers } = await this.#connection.call(rpc.listSpeakers, { scope: this.name }, checkOptions(options));
    return speakers.map(decoding.speaker);
  }

  /** Give a speaker id a display name, for all that they ever said. Null removes it. */
  async nameSpeaker(speaker: string, name: string | null, options: CallOptions = {}): Promise<void> {
    const request = { scope: this.name, speaker, name: name ?? "" };
    await this.#connection.call(rpc.setSpeakerName, request, checkOptions(options));
  }

  /** Replace the other names by which a query may mean a speaker. */
  async aliasSpeaker(speaker: string, aliases: OneOrMany<string>, options: CallOptions = {}): Promise<void> {
    const request = { scope: this.name, speaker, aliases: many(aliases) };
    await this.#connection.call(rpc.setSpeakerAliases, request, checkOptions(options));
  }

  /** Attribute all that `speaker` says to another id. Null undoes that. */
  async mergeSpeakers(speaker: string, into: string | null, options: CallOptions = {}): Promise<void> {
    const request = { scope: this.name, speaker, into: into ?? "" };
    await this.#connection.call(rpc.mergeSpeakers, request, checkOptions(options));
  }

  /** Say whom "I" and "my" mean in a query. Null leaves the scope without an owner. */
  async setOwner(speaker: string | null, options: CallOptions = {}): Promise<void> {
    await this.#connection.call(rpc.setOwner, { scope: this.name, speaker: speaker ?? "" }, checkOptions(options));
  }

  /** Attribute one record to another speaker id. Null undoes that. */
  async correctSpeaker(recordId: string, speaker: string | null, options: CallOptions = {}): Promise<void> {
    const request = { scope: this.name, recordId, speaker: speaker ?? "" };
    await this.#connection.call(rpc.correctSpeaker, request, checkOptions(options));
  }
}
