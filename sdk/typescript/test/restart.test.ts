// The scenarios share one kill, since each restart loads the model and waits out the dead server's job leases.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { Memory, UnavailableError } from "../src/index.js";
import { all, gate, notes, until } from "./iteration.js";
import { BACKLOG, backlog, EMPTY, texts } from "./outboxes.js";
import { freshScope, server } from "./server.js";

test("when the server is killed and started again", async (t) => {
  // The outbox's records are indexed first, which keeps the others' waiting until the kill.
  const outbox = await midDrain(t);
  const [streams, write] = await Promise.all([midStream(), midIndexing()]);
  await server.kill();
  streams.whileDown();
  await outbox.whileDown();
  await server.start();

  await t.test("an ingest, a watch and a recall carry on", streams.check);
  await t.test("the wait for indexing does not repeat an acknowledged write", write.check);
  await t.test("an outbox in mid-drain loses and repeats nothing, and resumes by itself", outbox.check);
});

async function midStream() {
  const scope = freshScope(server.connect({ retryForMs: 120_000 }));
  const watch = scope.watch();
  const impatient = freshScope(server.connect({ retryForMs: 0 })).watch();
  await Promise.all([watch.started, impatient.started]);
  const killed = gate();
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
      (await all(scope.records())).map((record) => [record.recordId, record.text]),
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

async function midIndexing() {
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

/** The server has stored a batch, and the outbox has not heard. */
async function midDrain(t: TestContext) {
  const { outbox, scope, relay, firstStored } = await backlog(t);
  outbox.start(Memory.connect(relay.address, { key: server.key }));
  t.after(() => outbox.stop());
  await firstStored;
  let pending: number | undefined;

  async function whileDown() {
    relay.mute = false;
    await until(() => outbox.status().reason === "UNREACHABLE");
    pending = outbox.status().pending;
  }
  async function check() {
    assert.equal(pending, BACKLOG.length);
    await until(() => outbox.status().pending === 0);
    assert.deepEqual(outbox.status(), EMPTY);
    assert.deepEqual(await texts(scope), BACKLOG);
  }
  return { whileDown, check };
}
