import assert from "node:assert/strict";
import { test } from "node:test";
import { UnavailableError } from "../src/index.js";
import { all, gate, notes } from "./iteration.js";
import { freshScope, server } from "./server.js";

test("an ingest, a watch and a recall carry on when the server is killed and started again", async () => {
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

  // The first records are now stored but not indexed, so they are still in the window.
  const watched: string[] = [...(await watch.next()).value.recordIds];
  await server.kill();
  killed.open();
  const recall = scope.recall("note");
  await server.start();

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
});

test("a restart during the wait for indexing does not repeat an acknowledged write", async () => {
  const scope = freshScope(server.connect({ retryForMs: 120_000 }));
  const watch = scope.watch();
  await watch.started;
  const ingest = scope.ingest([...notes(300), { text: "old", externalId: "doc" }], { replace: true });
  await watch.next();
  await watch.return();
  await scope.remember("new", { externalId: "doc", replace: true, wait: false });
  await server.kill();
  await server.start();

  assert.ok((await ingest).every((ack) => ack.status === "STORED" && ack.indexed));
  assert.equal((await scope.get({ externalId: "doc" })).text, "new");
});
