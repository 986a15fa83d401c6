// Each kill comes at the worst moment: the server has stored a batch, and the client has not heard.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { Memory } from "../src/index.js";
import { notes, until } from "./iteration.js";
import { EMPTY, freshOutbox, texts } from "./outboxes.js";
import { node } from "./programs.js";
import { Relay } from "./relay.js";
import { memory, server } from "./server.js";

// More than one batch. The first fits HTTP/2's initial window, so it is sent without any answer.
const RECORDS = notes(520);
const TEXTS = RECORDS.map(({ text }) => text);

async function prepare(t: TestContext) {
  const { outbox, scope, queue } = freshOutbox();
  queue.ingest(RECORDS);
  const relay = await new Relay(server.address).start();
  t.after(() => relay.close());
  const watch = scope.watch();
  await watch.started;
  return { outbox, scope, relay, firstStored: watch.next().then(() => watch.return()) };
}

test("killing the client mid-drain loses and repeats nothing, and frees the lock", async (t) => {
  const { outbox, scope, relay, firstStored } = await prepare(t);
  const client = node(`
    import { Memory, Outbox } from "./src/index.ts";
    await Outbox.open(${JSON.stringify(outbox.path)}).drain(Memory.connect("${relay.address}"));`);
  await Promise.race([firstStored, client]);
  client.child.kill("SIGKILL");
  await assert.rejects(client, { signal: "SIGKILL" });
  assert.equal(outbox.status().pending, RECORDS.length);

  await outbox.drain(memory);
  assert.deepEqual(outbox.status(), EMPTY);
  assert.deepEqual(await texts(scope), TEXTS);
});

test("killing the server mid-drain loses and repeats nothing, and sending resumes by itself", async (t) => {
  const { outbox, scope, relay, firstStored } = await prepare(t);
  outbox.start(Memory.connect(relay.address, { key: server.key }));
  t.after(() => outbox.stop());
  await firstStored;
  await server.kill();
  relay.mute = false;
  await until(() => outbox.status().reason === "UNREACHABLE");
  const { pending } = outbox.status();
  await server.start();
  assert.equal(pending, RECORDS.length);

  await until(() => outbox.status().pending === 0);
  assert.deepEqual(outbox.status(), EMPTY);
  assert.deepEqual(await texts(scope), TEXTS);
});

test("stopping mid-drain waits for no answer, and a record deleted on its way does not survive", async (t) => {
  const { outbox, scope, relay, firstStored } = await prepare(t);
  outbox.start(Memory.connect(relay.address, { key: server.key }));
  await firstStored;
  outbox.scope(scope.name).delete({ externalIds: outbox.pending()[0]?.subject });
  await outbox.stop();
  assert.deepEqual(outbox.status(), { ...EMPTY, pending: RECORDS.length });

  await outbox.drain(memory);
  assert.deepEqual(await texts(scope), TEXTS.slice(1));
});
