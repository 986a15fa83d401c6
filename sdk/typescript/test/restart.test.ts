// Calls that are under way when the server is killed and started again.
// The scenarios share one kill, since each restart loads the model and waits out the dead server's job leases.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { Memory, UnavailableError } from "../src/index.js";
import { collect, createGate, notes, storedTexts, waitFor } from "./support/iteration.js";
import { BACKLOG, EMPTY_STATUS, outboxWithBacklog } from "./support/outboxes.js";
import { freshScope, server } from "./support/server.js";

test("when the server is killed and started again", async (t) => {
  // The outbox's records are indexed first, which keeps the others' waiting until the kill.
  const outbox = await startMidDrain(t);
  const [streams, write] = await Promise.all([startMidStream(), startMidIndexing()]);
  await server.kill();
  streams.whileDown();
  await outbox.whileDown();
  await server.start();

  await t.test("an ingest, a watch and a recall carry on", streams.check);
  await t.test("the wait for indexing does not repeat an acknowledged write", write.check);
  await t.test("an outbox in mid-drain loses and repeats nothing, and resumes by itself", outbox.check);
});

/** Start an ingest, two watches and a recall that the kill will interrupt. */
async function startMidStream() {
  const scope = freshScope(server.connect({ retryForMs: 120_000 }));
  const watch = scope.watch();
  const impatient = freshScope(server.connect({ retryForMs: 0 })).watch();
  await Promise.all([watch.started, impatient.started]);
  const killed = createGate();
  async function* source() {
    yield* notes(300);
    await killed.opened;
    yield* notes(20, 300);
  }
  const ingest = scope.ingest(source());
  const recall = killed.opened.then(() => scope.recall("note"));
  // The first records are now stored but not indexed, so they are still in the window.
  const watched: string[] = [...(await watch.next()).value.recordIds];

  async function check() {
    const acks = await ingest;
    const ids = acks.map((ack) => ack.recordId);
    assert.ok(acks.every((ack) => ack.status === "STORED" && ack.indexed));
    assert.deepEqual(
      (await collect(scope.records())).map((record) => [record.recordId, record.text]),
      notes(320).map(({ text }, n) => [ids[n], text]),
    );
    for await (const change of watch) {
      if (change.kind === "stored") watched.push(...change.recordIds);
      if (watched.length >= ids.length) break;
    }
    assert.deepEqual(watched, ids);
    assert.notEqual((await recall).evidence.length, 0);
    await assert.rejects(impatient.next(), UnavailableError);
  }
  return { whileDown: killed.open, check };
}

/** Bring an ingest to where its records are stored and await indexing, and replace one of them meanwhile. */
async function startMidIndexing() {
  const scope = freshScope(server.connect({ retryForMs: 120_000 }));
  const watch = scope.watch();
  await watch.started;
  const ingest = scope.ingest([...notes(300), { text: "old", externalId: "doc" }], { replace: true });
  await watch.next();
  await watch.return();
  await scope.remember("new", { externalId: "doc", replace: true, wait: false });

  async function check() {
    assert.ok((await ingest).every((ack) => ack.status === "STORED" && ack.indexed));
    assert.equal((await scope.get({ externalId: "doc" })).text, "new");
  }
  return { check };
}

/** Bring an outbox to where the server has stored a batch, and the outbox has not heard. */
async function startMidDrain(t: TestContext) {
  const { outbox, scope, relay, firstStored } = await outboxWithBacklog(t);
  outbox.start(Memory.connect(relay.address, { key: server.key }));
  t.after(() => outbox.stop());
  await firstStored;
  let pending: number | undefined;

  async function whileDown() {
    relay.mute = false;
    await waitFor(() => outbox.status().reason === "UNREACHABLE");
    pending = outbox.status().pending;
  }
  async function check() {
    assert.equal(pending, BACKLOG.length);
    await waitFor(() => outbox.status().pending === 0);
    assert.deepEqual(outbox.status(), EMPTY_STATUS);
    assert.deepEqual(await storedTexts(scope), BACKLOG);
  }
  return { whileDown, check };
}
