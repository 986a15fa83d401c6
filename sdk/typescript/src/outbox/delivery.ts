// Sending an outbox's entries: each scope's in order, and each removed only once the server has answered for it.
// The outbox has a backoff of its own. Retrying here would keep the lock, and hide an outage from its status.

import type { DescMessage, DescMethodUnary, MessageInitShape } from "@bufbuild/protobuf";
import { type Connection, unbounded } from "../connection.js";
import { present } from "../decoding.js";
import {
  AuthenticationError,
  forReason,
  InvalidRequestError,
  NotFoundError,
  PermissionDeniedError,
  QuothError,
  RateLimitedError,
  UnavailableError,
} from "../errors.js";
import { MemoryService } from "../gen/quoth/v1/memory_service_pb.js";
import { AckStatus } from "../gen/quoth/v1/record_pb.js";
import { type Operation, only } from "../operation.js";
import type { CallOptions } from "../options.js";
import type { Entries, Queued } from "./entries.js";
import { asSoleSender } from "./lock.js";

const rpc = MemoryService.method;
const BATCH_MS = 120_000;

/** Send all that is pending. A scope that is held up does not hold up the others; its error is thrown last. */
export async function drain(entries: Entries, connection: Connection, options: CallOptions): Promise<void> {
  if (entries.waitingScopes().length === 0) return;
  const attempt = ({ ended }: Operation) =>
    asSoleSender(entries.path, ended, () => new Delivery(entries, connection, ended).run());
  const [obstacle] = await connection.once(unbounded(options), attempt).catch((error) => {
    if (error instanceof QuothError && !options.signal?.aborted) entries.noteObstacle(entries.waitingScopes(), error);
    throw error;
  });
  if (obstacle) throw obstacle;
}

export function stopsEveryScope(error: QuothError): boolean {
  return [UnavailableError, AuthenticationError, RateLimitedError].some((kind) => error instanceof kind);
}

class Delivery {
  readonly #entries: Entries;
  readonly #connection: Connection;
  readonly #limits: { signal: AbortSignal; timeoutMs: number };

  constructor(entries: Entries, connection: Connection, signal: AbortSignal) {
    this.#entries = entries;
    this.#connection = connection;
    this.#limits = { signal, timeoutMs: BATCH_MS };
  }

  /** Scopes take turns, so that a busy one cannot starve the rest. Returns the errors of those that are held up. */
  async run(): Promise<QuothError[]> {
    const heldUp = new Map<string, QuothError>();
    while (true) {
      const scopes = this.#entries.waitingScopes().filter((scope) => !heldUp.has(scope));
      if (scopes.length === 0) return [...heldUp.values()];
      for (const scope of scopes) {
        try {
          await this.#sendBatch(scope);
        } catch (error) {
          this.#limits.signal.throwIfAborted();
          if (!(error instanceof QuothError) || stopsEveryScope(error)) throw error;
          this.#entries.noteObstacle([scope], error);
          heldUp.set(scope, error);
        }
      }
    }
  }

  async #sendBatch(scope: string): Promise<void> {
    const batch = this.#entries.nextBatch(scope);
    const [first] = batch;
    if (!first) return;
    const damaged = batch.filter(({ action, record }) => action === "record" && !record);
    if (damaged.length > 0) {
      const outcomes = damaged.map(({ id }) => ({ id, error: "it is damaged on this device" }));
      return this.#entries.settle(scope, outcomes);
    }
    try {
      if (first.record) await this.#connection.once(this.#limits, (op) => this.#sendRecords(op, scope, batch));
      else await this.#sendEdit(scope, first);
    } catch (error) {
      // Records wait for a key that may write. An edit that this key cannot make must not keep them back.
      const refused = error instanceof InvalidRequestError || (error instanceof PermissionDeniedError && !first.record);
      if (!refused) throw error;
      const outcomes = batch.map(({ id }) => ({ id, error: error.message }));
      this.#entries.settle(scope, outcomes);
    }
  }

  async #sendRecords(operation: Operation, scope: string, batch: Queued[]): Promise<void> {
    const request = { scope, records: batch.flatMap(({ record }) => record ?? []) };
    let answered = 0;
    for await (const { acks } of operation.stream(rpc.ingest, only(request))) {
      const outcomes = acks.map(({ position, status, error, idTaken }) => {
        const { id, value } = present(batch[Number(position)], "known position");
        const excused = value === "unless_taken" && idTaken;
        return { id, error: status === AckStatus.REJECTED && !excused ? error : undefined };
      });
      this.#entries.settle(scope, outcomes);
      answered += acks.length;
    }
    if (answered < batch.length) {
      throw forReason("UNREACHABLE", `${this.#connection.address} ended the stream early; try again`);
    }
  }

  async #sendEdit(scope: string, edit: Queued): Promise<void> {
    await this.#apply(scope, edit);
    this.#entries.settle(scope, [{ id: edit.id }]);
  }

  #apply(scope: string, { action, subject, value }: Queued): Promise<unknown> {
    switch (action) {
      case "delete":
        return this.#call(rpc.deleteRecords, { scope, externalIds: [subject] });
      case "delete_by_record_id":
        return this.#call(rpc.deleteRecords, { scope, recordIds: [subject] });
      case "name":
        return this.#call(rpc.setSpeakerName, { scope, speaker: subject, name: value });
      case "merge":
        return this.#call(rpc.mergeSpeakers, { scope, speaker: subject, into: value });
      case "owner":
        return this.#call(rpc.setOwner, { scope, speaker: subject });
      case "correct":
        return this.#correct(scope, subject, value);
      default:
        throw forReason("INVALID_REQUEST", `this release of Quoth does not know the action ${action}; upgrade Quoth`);
    }
  }

  async #correct(scope: string, externalId: string, speaker: string): Promise<void> {
    try {
      const { record } = await this.#call(rpc.getRecord, { scope, id: { case: "externalId", value: externalId } });
      await this.#call(rpc.correctSpeaker, { scope, recordId: present(record, "record").recordId, speaker });
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error; // It has been deleted, so there is nothing to correct.
    }
  }

  /** Each waits out a rate limit by itself, or under a low one an edit of two calls would never get past its first. */
  #call<I extends DescMessage, O extends DescMessage>(method: DescMethodUnary<I, O>, fields: MessageInitShape<I>) {
    return this.#connection.call(method, fields, this.#limits, { retry: false });
  }
}
