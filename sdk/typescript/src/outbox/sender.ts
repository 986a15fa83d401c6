// Sends an outbox's entries: each scope's in order, and each removed only once the server has answered for it.
// Outages are not retried within a drain, which would keep the lock and hide the outage from the outbox's status.
// The background sender has a backoff of its own instead.

import type { DescMessage, DescMethodUnary, MessageInitShape } from "@bufbuild/protobuf";
import { requireField } from "../convert/values.js";
import {
  AuthenticationError,
  errorForReason,
  InvalidRequestError,
  NotFoundError,
  PermissionDeniedError,
  QuothError,
  RateLimitedError,
  UnavailableError,
} from "../errors.js";
import { MemoryService } from "../gen/quoth/v1/memory_service_pb.js";
import { AckStatus } from "../gen/quoth/v1/record_pb.js";
import { type ActiveCall, singleRequest } from "../transport/call.js";
import { type Connection, withoutDefaultTimeout } from "../transport/connection.js";
import type { CallOptions } from "../types/common.js";
import type { EntryStore, QueuedWrite } from "./entries.js";
import { withSenderLock } from "./file.js";

const rpc = MemoryService.method;
const BATCH_TIMEOUT_MS = 120_000;
const POLL_MS = 1_000; // How often to look for entries that another process has added.
const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 60_000;

/**
 * A loop that drains an outbox whenever it holds something, backing off after each failure.
 *
 * Its waits do not keep the process alive.
 */
export class BackgroundSender {
  readonly #controller = new AbortController();
  readonly #finished: Promise<void>;
  #wasAdded = false;
  #wasHurried = false;
  #wakeIfDue = () => {};

  /** Start the loop once the sender before this one has stopped. */
  constructor(entries: EntryStore, connection: Connection, previousStopped: Promise<void>) {
    this.#finished = previousStopped.then(() => this.#run(entries, connection));
  }

  /** Note that an entry was queued, which ends the wait unless every scope is held up. */
  notifyAdded(): void {
    this.#wasAdded = true;
    this.#wakeIfDue();
  }

  /** End the present wait, whatever its cause. */
  hurry(): void {
    this.#wasHurried = true;
    this.#wakeIfDue();
  }

  /** Stop the loop, and return a promise of its end. */
  stop(): Promise<void> {
    this.#controller.abort();
    this.hurry();
    return this.#finished;
  }

  async #run(entries: EntryStore, connection: Connection): Promise<void> {
    const { signal } = this.#controller;
    let delayMs = FIRST_DELAY_MS;
    while (!signal.aborted) {
      this.#wasAdded = false;
      this.#wasHurried = false;
      try {
        await drainOutbox(entries, connection, { signal });
        delayMs = FIRST_DELAY_MS;
        await this.#wait(POLL_MS, { untilAdded: true });
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof QuothError)) throw error;
        // The outbox's status shows the error. If only one scope is held up, another's new entry need not wait.
        const waitMs = error.retryAfterMs ?? delayMs * (0.5 + Math.random() / 2);
        await this.#wait(waitMs, { untilAdded: !stopsEveryScope(error) });
        delayMs = Math.min(delayMs * 2, MAX_DELAY_MS);
      }
    }
  }

  /** Wait for `ms`, until hurried, or with `untilAdded` until an entry is queued. */
  #wait(ms: number, { untilAdded }: { untilAdded: boolean }): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms).unref();
      this.#wakeIfDue = () => {
        const isDue = this.#wasHurried || (untilAdded && this.#wasAdded);
        if (!isDue) return;
        clearTimeout(timer);
        resolve();
      };
      this.#wakeIfDue();
    });
  }
}

/** Send all that is pending. A scope that is held up does not hold up the others, and its error is thrown last. */
export async function drainOutbox(entries: EntryStore, connection: Connection, options: CallOptions): Promise<void> {
  if (entries.pendingScopes().length === 0) return;

  let scopeErrors: QuothError[];
  try {
    scopeErrors = await connection.runOnce(withoutDefaultTimeout(options), ({ ended }) =>
      withSenderLock(entries.path, ended, () => new OutboxDrain(entries, connection, ended).run()),
    );
  } catch (error) {
    if (error instanceof QuothError && !options.signal?.aborted) entries.saveObstacle(entries.pendingScopes(), error);
    throw error;
  }
  if (scopeErrors.length > 0) throw scopeErrors[0];
}

/** Return whether an error would hold up every scope, and not only the scope that met it. */
function stopsEveryScope(error: QuothError): boolean {
  return [UnavailableError, AuthenticationError, RateLimitedError].some((errorClass) => error instanceof errorClass);
}

/** One pass that sends an outbox's entries, while its sender lock is held. */
class OutboxDrain {
  readonly #entries: EntryStore;
  readonly #connection: Connection;
  readonly #limits: { signal: AbortSignal; timeoutMs: number };

  constructor(entries: EntryStore, connection: Connection, signal: AbortSignal) {
    this.#entries = entries;
    this.#connection = connection;
    this.#limits = { signal, timeoutMs: BATCH_TIMEOUT_MS };
  }

  /**
   * Send batches until each scope is empty or held up, and return the errors of those that are held up.
   *
   * Scopes take turns, so that a busy one cannot starve the rest.
   */
  async run(): Promise<QuothError[]> {
    const errorsByScope = new Map<string, QuothError>();
    while (true) {
      const scopes = this.#entries.pendingScopes().filter((scope) => !errorsByScope.has(scope));
      if (scopes.length === 0) return [...errorsByScope.values()];
      for (const scope of scopes) {
        try {
          await this.#sendBatch(scope);
        } catch (error) {
          this.#limits.signal.throwIfAborted();
          if (!(error instanceof QuothError) || stopsEveryScope(error)) throw error;
          this.#entries.saveObstacle([scope], error);
          errorsByScope.set(scope, error);
        }
      }
    }
  }

  /** Send a scope's next records, or its next edit. Entries that are damaged or refused are set aside. */
  async #sendBatch(scope: string): Promise<void> {
    const batch = this.#entries.nextBatch(scope);
    const [first] = batch;
    if (!first) return;

    const damaged = batch.filter(({ action, record }) => action === "record" && !record);
    if (damaged.length > 0) {
      const outcomes = damaged.map(({ id }) => ({ id, error: "it is damaged on this device" }));
      return this.#entries.applyOutcomes(scope, outcomes);
    }

    try {
      if (first.record) await this.#connection.runOnce(this.#limits, (call) => this.#sendRecords(call, scope, batch));
      else await this.#sendEdit(scope, first);
    } catch (error) {
      // Records wait for a key that may write. An edit that this key cannot make must not keep them back.
      const isForbiddenEdit = error instanceof PermissionDeniedError && !first.record;
      if (!(error instanceof InvalidRequestError || isForbiddenEdit)) throw error;
      const outcomes = batch.map(({ id }) => ({ id, error: error.message }));
      this.#entries.applyOutcomes(scope, outcomes);
    }
  }

  /** Send a batch of records through an Ingest stream, and apply each ack to its entry. */
  async #sendRecords(call: ActiveCall, scope: string, batch: QueuedWrite[]): Promise<void> {
    const request = { scope, records: batch.flatMap(({ record }) => record ?? []) };
    let answered = 0;
    for await (const { acks } of call.stream(rpc.ingest, singleRequest(request))) {
      const outcomes = acks.map(({ position, status, error, idTaken }) => {
        const { id, value } = requireField(batch[Number(position)], "known position");
        // The Python SDK queues a record as "unless_taken" to have it dropped if its external id holds other text.
        const shouldDrop = value === "unless_taken" && idTaken;
        const isRejected = status === AckStatus.REJECTED && !shouldDrop;
        return { id, error: isRejected ? error : undefined };
      });
      this.#entries.applyOutcomes(scope, outcomes);
      answered += acks.length;
    }
    if (answered < batch.length) {
      throw errorForReason("UNREACHABLE", `${this.#connection.address} ended the stream early; try again`);
    }
  }

  async #sendEdit(scope: string, edit: QueuedWrite): Promise<void> {
    await this.#callForEdit(scope, edit);
    this.#entries.applyOutcomes(scope, [{ id: edit.id }]);
  }

  /** Make the call, or calls, that an edit stands for. */
  #callForEdit(scope: string, { action, subject, value }: QueuedWrite): Promise<unknown> {
    switch (action) {
      case "delete":
        return this.#unary(rpc.deleteRecords, { scope, externalIds: [subject] });
      case "delete_by_record_id":
        return this.#unary(rpc.deleteRecords, { scope, recordIds: [subject] });
      case "name":
        return this.#unary(rpc.setSpeakerName, { scope, speaker: subject, name: value });
      case "merge":
        return this.#unary(rpc.mergeSpeakers, { scope, speaker: subject, into: value });
      case "owner":
        return this.#unary(rpc.setOwner, { scope, speaker: subject });
      case "correct":
        return this.#correctSpeaker(scope, subject, value);
      default:
        throw errorForReason(
          "INVALID_REQUEST",
          `this release of Quoth does not know the action ${action}; upgrade Quoth`,
        );
    }
  }

  async #correctSpeaker(scope: string, externalId: string, speaker: string): Promise<void> {
    try {
      const { record } = await this.#unary(rpc.getRecord, { scope, id: { case: "externalId", value: externalId } });
      await this.#unary(rpc.correctSpeaker, { scope, recordId: requireField(record, "record").recordId, speaker });
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error; // It has been deleted, so there is nothing to correct.
    }
  }

  /**
   * Call a unary RPC, waiting out a rate limit but not an outage.
   *
   * Without that wait, under a low limit, an edit of two calls would never get past its first.
   */
  #unary<I extends DescMessage, O extends DescMessage>(method: DescMethodUnary<I, O>, fields: MessageInitShape<I>) {
    return this.#connection.unary(method, fields, this.#limits, { retry: false });
  }
}
