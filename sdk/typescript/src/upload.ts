// Records into an Ingest stream: batched as they come, bounded in memory, and sent again after an outage.

import { build, checkOptions, isIterable, typeName } from "./arguments.js";
import { type Connection, unbounded } from "./connection.js";
import * as decoding from "./decoding.js";
import * as encoding from "./encoding.js";
import { forReason, invalid } from "./errors.js";
import { type IngestRequest, IngestRequestSchema, MemoryService } from "./gen/quoth/v1/memory_service_pb.js";
import type * as pb from "./gen/quoth/v1/record_pb.js";
import { settle } from "./indexing.js";
import type { Operation } from "./operation.js";
import type { IngestOptions } from "./options.js";
import type { Ack, MemoryRecord } from "./types.js";

const BATCH_RECORDS = 1000;
const BATCH_BYTES = 2 * 1024 * 1024;
// What may be awaiting its last ack. Enough to keep the server busy while a batch is on its way.
const WINDOW_RECORDS = 4 * BATCH_RECORDS;
const WINDOW_BYTES = 8 * BATCH_BYTES;
const LINGER_MS = 50; // How long a record from a slow source waits for company.

type Source = Iterable<MemoryRecord> | AsyncIterable<MemoryRecord>;

interface Entry {
  /** Absent if the record was rejected here. */
  outgoing?: encoding.Outgoing;
  ack?: Ack;
  settled: boolean;
}

/** The state of one stream. */
interface Attempt {
  unsent: Entry[];
  /** By position in the stream, until settled. */
  sent: Map<number, Entry>;
  position: number;
}

export async function ingest(
  connection: Connection,
  scope: string,
  records: Source,
  options: IngestOptions,
): Promise<Ack[]> {
  const { onAck } = checkOptions(options, ...encoding.WRITE_OPTIONS, "onAck");
  if (onAck != null && typeof onAck !== "function") throw invalid(`onAck must be a function, not ${typeName(onAck)}`);
  if (!isIterable(records) && !(Symbol.asyncIterator in Object(records))) {
    throw invalid(`records must be an iterable or async iterable of records, not ${typeName(records)}`);
  }
  const template = build(IngestRequestSchema, { scope, ...encoding.writeFlags(options) });
  const acks: Ack[] = [];
  for await (const ack of new Upload(connection.begin(unbounded(options)), template, connection.address).run(records)) {
    acks.push(ack);
    await onAck?.(ack);
  }
  return acks;
}

/** Three loops share the window: `#feed` fills it, `#requests` sends it, and `#stream` empties it. */
class Upload {
  readonly #operation: Operation;
  readonly #template: IngestRequest;
  readonly #address: string;
  /** From the first unsettled record on, in order. */
  readonly #window: Entry[] = [];
  #windowBytes = 0;
  #attempt: Attempt | undefined;
  #complete = false;
  #waiters: (() => void)[] = [];

  constructor(operation: Operation, template: IngestRequest, address: string) {
    this.#operation = operation;
    this.#template = template;
    this.#address = address;
    operation.ended.addEventListener("abort", () => this.#changed());
  }

  /** The final acks in order. A failure is not held up by a source that is waiting for its next record. */
  async *run(records: Source): AsyncGenerator<Ack, void> {
    const feeding = this.#feed(records);
    feeding.catch(() => {}); // Thrown below, once what the source gave is stored.
    yield* this.#operation.retrying(() => this.#stream());
    await feeding;
  }

  async #feed(records: Source): Promise<void> {
    const { ended } = this.#operation;
    try {
      for await (const record of records) {
        this.#add(record);
        if (this.#full) await this.#until(() => !this.#full || ended.aborted);
        if (ended.aborted) return;
      }
    } finally {
      this.#complete = true;
      this.#changed();
    }
  }

  get #full(): boolean {
    return this.#window.length >= WINDOW_RECORDS || this.#windowBytes >= WINDOW_BYTES;
  }

  #add(record: MemoryRecord): void {
    const encoded = encoding.record(record);
    const entry: Entry = "status" in encoded ? { ack: encoded, settled: true } : { outgoing: encoded, settled: false };
    this.#window.push(entry);
    this.#windowBytes += entry.outgoing?.bytes ?? 0;
    this.#attempt?.unsent.push(entry);
    this.#changed();
  }

  /** Send what has no ack yet. A stored record must not go again: it could undo a later replace or delete. */
  async *#stream(): AsyncGenerator<Ack, void> {
    const stored = this.#window.filter((entry) => entry.ack && !entry.settled);
    await settle(
      this.#operation,
      stored.flatMap((entry) => entry.ack ?? []),
    );
    for (const entry of stored) entry.settled = true;
    if (stored.length > 0) this.#operation.progressed();
    const attempt: Attempt = { unsent: this.#window.filter((entry) => !entry.ack), sent: new Map(), position: 0 };
    this.#attempt = attempt;
    try {
      for await (const response of this.#operation.stream(MemoryService.method.ingest, this.#requests(attempt))) {
        for (const message of response.acks) this.#note(attempt, message);
        const released = this.#release();
        if (released.length > 0 || this.#window.length === 0) this.#operation.progressed();
        yield* released;
      }
    } finally {
      this.#attempt = undefined;
      this.#changed();
    }
    if (this.#window.length > 0 || !this.#complete) {
      throw forReason("UNREACHABLE", `${this.#address} ended the stream early; try again`);
    }
  }

  /**
   * A batch may be empty. The first does not wait for a record, so its answer shows that an outage is over even
   * while the source is quiet. The answer to one whose records were all rejected here moves them out of the window.
   */
  async *#requests(attempt: Attempt): AsyncGenerator<IngestRequest, void> {
    const { unsent } = attempt;
    const over = () => this.#attempt !== attempt;
    do {
      await this.#until(() => unsent.length >= BATCH_RECORDS || this.#full || this.#complete || over(), LINGER_MS);
      if (over()) return;
      yield { ...this.#template, records: takeBatch(attempt) };
      await this.#until(() => unsent.length > 0 || this.#complete || over());
    } while (unsent.length > 0);
  }

  #note({ sent }: Attempt, message: pb.Ack): void {
    const position = Number(message.position);
    const entry = decoding.present(sent.get(position), "known position");
    const ack = decoding.ack(message, entry.outgoing?.freshId ?? false);
    if (!entry.ack) this.#operation.progressed();
    entry.ack = ack;
    entry.settled = ack.indexState !== "pending" || !this.#template.waitForIndex;
    if (entry.settled) sent.delete(position);
  }

  /** Move the settled records at the front out of the window. */
  #release(): Ack[] {
    const unsettled = this.#window.findIndex((entry) => !entry.settled);
    const released = this.#window.splice(0, unsettled < 0 ? this.#window.length : unsettled);
    for (const entry of released) this.#windowBytes -= entry.outgoing?.bytes ?? 0;
    this.#changed();
    return released.flatMap((entry) => entry.ack ?? []);
  }

  #changed(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }

  async #until(ready: () => boolean, limitMs?: number): Promise<void> {
    let late = false;
    const expire = () => {
      late = true;
      this.#changed();
    };
    const timer = limitMs === undefined ? undefined : setTimeout(expire, limitMs);
    while (!late && !ready()) await new Promise<void>((wake) => this.#waiters.push(wake));
    clearTimeout(timer);
  }
}

function takeBatch(attempt: Attempt): pb.Record[] {
  const batch: pb.Record[] = [];
  let bytes = 0;
  let taken = 0;
  for (const entry of attempt.unsent) {
    bytes += entry.outgoing?.bytes ?? 0;
    if (batch.length === BATCH_RECORDS || bytes > BATCH_BYTES) break;
    taken++;
    if (!entry.outgoing) continue;
    attempt.sent.set(attempt.position++, entry);
    batch.push(entry.outgoing.message);
  }
  attempt.unsent.splice(0, taken);
  return batch;
}
