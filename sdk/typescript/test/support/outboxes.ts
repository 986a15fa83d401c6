// Outboxes for the tests.

import { join } from "node:path";
import type { TestContext } from "node:test";
import { type Memory, Outbox } from "../../src/index.js";
import { temporaryFolder } from "./cleanup.js";
import { notes } from "./iteration.js";
import { Relay } from "./relay.js";
import { freshScope, server } from "./server.js";

export const EMPTY_STATUS = { pending: 0, rejected: 0, error: undefined, reason: undefined };
// More than one batch. The first fits HTTP/2's initial window, so it is sent without any answer.
export const BACKLOG = notes(520).map(({ text }) => text);

/** Return a new outbox, and one new scope both in it (`queue`) and on the server (`scope`). */
export function freshOutbox(sendTo?: Memory) {
  const outbox = Outbox.open(join(temporaryFolder(), "device", "outbox.db"), sendTo);
  const scope = freshScope();
  return { outbox, scope, queue: outbox.scope(scope.name) };
}

/** Return an outbox that holds BACKLOG, a mute relay to drain it through, and a promise of the first stored batch. */
export async function outboxWithBacklog(t: TestContext) {
  const { outbox, scope, queue } = freshOutbox();
  queue.ingest(BACKLOG.map((text) => ({ text })));
  const relay = await new Relay(server.address).start();
  t.after(() => relay.close());
  const watch = scope.watch();
  await watch.started;
  return { outbox, scope, relay, firstStored: watch.next().then(() => watch.return()) };
}
