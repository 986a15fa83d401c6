// `Outbox`, a queue of writes in a local file.

import { checkOptions, checkString, toArray } from "../arguments.js";
import { invalidRequest } from "../errors.js";
import { Memory } from "../memory.js";
import type { CallOptions, OneOrMany } from "../types/common.js";
import type { OutboxEntry, OutboxStatus } from "../types/outbox.js";
import { EntryStore } from "./entries.js";
import { OutboxScope } from "./scope.js";
import { BackgroundSender, drainOutbox } from "./sender.js";

/**
 * Writes that are safe on this device at once, and reach the server when it can be reached.
 *
 * It is a SQLite file, which processes may share. Calls that touch only the file are synchronous.
 */
export class Outbox {
  readonly #entries: EntryStore;
  #sender: BackgroundSender | undefined;

  private constructor(entries: EntryStore) {
    this.#entries = entries;
  }

  /**
   * Open an outbox, making its file if it is missing. With a `memory`, sending starts at once.
   *
   * This needs the package better-sqlite3.
   */
  static open(path: string, memory?: Memory): Outbox {
    const outbox = new Outbox(new EntryStore(checkString(path, "path")));
    if (memory != null) outbox.start(memory);
    return outbox;
  }

  /** The absolute path of the file, with symbolic links followed. */
  get path(): string {
    return this.#entries.path;
  }

  /** Return the queue for the writes of one scope. */
  scope(name: string): OutboxScope {
    return new OutboxScope(this.#entries, name, () => this.#sender?.notifyAdded());
  }

  /**
   * Send in the background from now on. Call it again to change the server or the key.
   *
   * Only an attempt that is under way keeps the process alive.
   */
  start(memory: Memory): void {
    const connection = Memory.connectionOf(memory);
    const previousStopped = this.stop();
    this.#sender = new BackgroundSender(this.#entries, connection, previousStopped);
  }

  /** Stop sending in the background. What is pending stays in the file. */
  async stop(): Promise<void> {
    await this.#sender?.stop();
  }

  /** Try to send now instead of waiting out the backoff, as when the network comes back. */
  hurry(): void {
    this.#sender?.hurry();
  }

  /** Send all that is pending, after any other sender's turn, or throw the error that prevents it. */
  async drain(memory: Memory, options: CallOptions = {}): Promise<void> {
    await drainOutbox(this.#entries, Memory.connectionOf(memory), checkOptions(options));
  }

  /** Return how many entries are pending and rejected, and why sending last failed. */
  status(): OutboxStatus {
    return this.#entries.status();
  }

  /** Return the entries that are waiting to be sent, oldest first. */
  pending(): OutboxEntry[] {
    return this.#entries.list({ rejected: false });
  }

  /** Return the entries that the server refused. They stay until they are retried or discarded. */
  rejected(): OutboxEntry[] {
    return this.#entries.list({ rejected: true });
  }

  /** Queue rejected entries again, by default all, and return how many there were. */
  retry(ids?: OneOrMany<number>): number {
    const entryIds = checkEntryIds(ids ?? this.rejected().map(({ id }) => id));
    const count = this.#entries.requeue(entryIds);
    this.hurry();
    return count;
  }

  /** Erase entries without sending them, and return how many there were. */
  discard(ids: OneOrMany<number>): number {
    return this.#entries.discard(checkEntryIds(ids));
  }
}

function checkEntryIds(ids: OneOrMany<number>): number[] {
  const entryIds = toArray(ids);
  if (ids == null || !entryIds.every(Number.isSafeInteger)) {
    throw invalidRequest("give the id of each entry, a whole number");
  }
  return entryIds;
}
