import { checkOptions, many, text } from "../arguments.js";
import { invalid } from "../errors.js";
import { Memory } from "../memory.js";
import type { CallOptions, OneOrMany } from "../options.js";
import { drain } from "./delivery.js";
import { Entries } from "./entries.js";
import { OutboxScope } from "./scope.js";
import { Sender } from "./sender.js";
import type { OutboxEntry, OutboxStatus } from "./types.js";

/**
 * Writes that are safe on this device at once, and reach the server when it can be reached.
 *
 * It is a SQLite file, which processes may share. Calls that touch only the file are synchronous.
 */
export class Outbox {
  readonly #entries: Entries;
  #sender: Sender | undefined;

  private constructor(entries: Entries) {
    this.#entries = entries;
  }

  /** The file is made if it is missing. With a `memory`, sending starts at once. It needs better-sqlite3. */
  static open(path: string, memory?: Memory): Outbox {
    const outbox = new Outbox(new Entries(text(path, "path")));
    if (memory != null) outbox.start(memory);
    return outbox;
  }

  get path(): string {
    return this.#entries.path;
  }

  scope(name: string): OutboxScope {
    return new OutboxScope(this.#entries, name, () => this.#sender?.added());
  }

  /**
   * Send in the background from now on. Call it again to change the server or the key.
   *
   * Only an attempt that is under way keeps the process alive.
   */
  start(memory: Memory): void {
    this.#sender = new Sender(this.#entries, Memory.connectionOf(memory), this.stop());
  }

  /** Stop sending in the background. What is pending stays in the file. */
  async stop(): Promise<void> {
    await this.#sender?.stop();
  }

  /** Try now instead of waiting out the backoff, as when the network comes back. */
  hurry(): void {
    this.#sender?.hurry();
  }

  /** Send all that is pending, after any other sender's turn, or throw the error that prevents it. */
  async drain(memory: Memory, options: CallOptions = {}): Promise<void> {
    await drain(this.#entries, Memory.connectionOf(memory), checkOptions(options));
  }

  status(): OutboxStatus {
    return this.#entries.status();
  }

  /** Oldest first. */
  pending(): OutboxEntry[] {
    return this.#entries.listed({ rejected: false });
  }

  /** What the server refused. It stays until it is retried or discarded. */
  rejected(): OutboxEntry[] {
    return this.#entries.listed({ rejected: true });
  }

  /** Queue rejected entries again, by default all, and return how many there were. */
  retry(ids?: OneOrMany<number>): number {
    const count = this.#entries.requeue(entryIds(ids ?? this.rejected().map(({ id }) => id)));
    this.hurry();
    return count;
  }

  /** Erase entries without sending them, and return how many there were. */
  discard(ids: OneOrMany<number>): number {
    return this.#entries.discard(entryIds(ids));
  }
}

function entryIds(given: OneOrMany<number>): number[] {
  const ids = many(given);
  if (given == null || !ids.every(Number.isSafeInteger)) throw invalid("give the id of each entry, a whole number");
  return ids;
}
