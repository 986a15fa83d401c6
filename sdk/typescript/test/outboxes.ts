import { join } from "node:path";
import type { TestContext } from "node:test";
import { type Memory, Outbox, type Scope } from "../src/index.js";
import { all, notes } from "./iteration.js";
import { Relay } from "./relay.js";
import { freshScope, server, temporaryFolder } from "./server.js";

export const EMPTY = { pending: 0, rejected: 0, error: undefined, reason: undefined };
// More than one batch. The first fits HTTP/2's initial window, so it is sent without any answer.
export const BACKLOG = notes(520).map(({ text }) => text);

/** A new outbox, and one new scope both in it (`queue`) and on the server (`scope`). */
export function freshOutbox(sendTo?: Memory) {
  const outbox = Outbox.open(join(temporaryFolder(), "device", "outbox.db"), sendTo);
  const scope = freshScope();
  return { outbox, scope, queue: outbox.scope(scope.name) };
}

/** An outbox that holds BACKLOG, and a mute relay to drain it through. */
export async function backlog(t: TestContext) {
  const { outbox, scope, queue } = freshOutbox();
  queue.ingest(BACKLOG.map((text) => ({ text })));
  const relay = await new Relay(server.address).start();
  t.after(() => relay.close());
  const watch = scope.watch();
  await watch.started;
  return { outbox, scope, relay, firstStored: watch.next().then(() => watch.return()) };
}

export async function texts(scope: Scope): Promise<string[]> {
  return (await all(scope.records())).map((record) => record.text);
}
