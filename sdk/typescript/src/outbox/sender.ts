import type { Connection } from "../connection.js";
import { QuothError } from "../errors.js";
import { drain, stopsEveryScope } from "./delivery.js";
import type { Entries } from "./entries.js";

const POLL_MS = 1_000; // For entries that another process adds.
const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 60_000;

/** Drains an outbox whenever it holds something, backing off after each failure. Its waits let the process exit. */
export class Sender {
  readonly #stop = new AbortController();
  readonly #finished: Promise<void>;
  #added = false;
  #hurried = false;
  #nudge = () => {};

  /** It begins once `predecessor` has stopped. */
  constructor(entries: Entries, connection: Connection, predecessor: Promise<void>) {
    this.#finished = predecessor.then(() => this.#run(entries, connection));
  }

  added(): void {
    this.#added = true;
    this.#nudge();
  }

  hurry(): void {
    this.#hurried = true;
    this.#nudge();
  }

  stop(): Promise<void> {
    this.#stop.abort();
    this.hurry();
    return this.#finished;
  }

  async #run(entries: Entries, connection: Connection): Promise<void> {
    const { signal } = this.#stop;
    let delay = FIRST_DELAY_MS;
    while (!signal.aborted) {
      this.#added = this.#hurried = false;
      try {
        await drain(entries, connection, { signal });
        delay = FIRST_DELAY_MS;
        await this.#rest(POLL_MS, { untilAdded: true });
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof QuothError)) throw error;
        // The outbox's status shows the error. If only one scope is held up, another's new entry need not wait.
        const wait = error.retryAfterMs ?? delay * (0.5 + Math.random() / 2);
        await this.#rest(wait, { untilAdded: !stopsEveryScope(error) });
        delay = Math.min(delay * 2, LONGEST_DELAY_MS);
      }
    }
  }

  #rest(ms: number, { untilAdded }: { untilAdded: boolean }): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms).unref();
      this.#nudge = () => {
        if (!this.#hurried && !(untilAdded && this.#added)) return;
        clearTimeout(timer);
        resolve();
      };
      this.#nudge();
    });
  }
}
