// Streaming records: order, batching, the bounded window and failures.

import assert from "node:assert/strict";
import { test } from "node:test";
import { type Ack, AuthenticationError, DeadlineError, Memory, type MemoryRecord } from "../src/index.js";
import { collect, createGate, notes } from "./support/iteration.js";
import { freshScope, server, silentPort } from "./support/server.js";

test("acks come in order once indexed, each with an external id", async () => {
  const scope = freshScope();
  const seen: Ack[] = [];
  const acks = await scope.ingest(notes(20), { onAck: (ack) => seen.push(ack) });
  assert.deepEqual(seen, acks);
  assert.ok(acks.every((ack) => ack.status === "STORED" && ack.indexed && ack.externalId));
  const stored = await collect(scope.records());
  assert.deepEqual(
    stored.map((record) => [record.recordId, record.text]),
    acks.map((ack, n) => [ack.recordId, `note ${n}`]),
  );
});

test("more records than a window, a page or a delete holds are all stored, listed and erased", async () => {
  const scope = freshScope();
  const acks = await scope.ingest(notes(4100), { wait: false });
  const ids = acks.map((ack) => ack.recordId ?? "");
  assert.equal(new Set(ids).size, 4100);
  assert.deepEqual(
    (await collect(scope.records())).map((record) => record.recordId),
    ids,
  );
  assert.equal(await scope.delete(ids.slice(0, 1001)), 1001);
  assert.equal(await scope.deleteScope(), 3099);
});

test("more bytes than a request holds are split into batches", async () => {
  const record = { text: "x".repeat(199_000), externalId: "erased" };
  const scope = freshScope();
  await scope.remember("first");
  await scope.delete({ externalIds: "erased" });
  const acks = await scope.ingest(Array(100).fill(record));
  assert.deepEqual(
    acks.map((ack) => ack.status),
    Array(100).fill("ERASED"),
  );
});

test("a record from a slow source is stored without waiting for the next", async () => {
  const acked = createGate();
  async function* source() {
    yield { text: "first" };
    await acked.opened;
    yield { text: "second" };
  }
  assert.equal((await freshScope().ingest(source(), { onAck: acked.open })).length, 2);
});

test("no records give no acks, and a window full of rejections does not stall", async () => {
  assert.deepEqual(await freshScope().ingest([]), []);
  assert.equal((await freshScope().ingest(Array(4500).fill({ text: "\ud800" }))).length, 4500);
});

test("what a source gave is stored before its error is thrown", async () => {
  const scope = freshScope();
  function* source() {
    yield* notes(3);
    throw new RangeError("broken source");
  }
  await assert.rejects(scope.ingest(source()), RangeError);
  assert.equal((await collect(scope.records())).length, 3);
});

test("an error in onAck ends the ingest", async () => {
  const onAck = () => Promise.reject(new RangeError("broken callback"));
  await assert.rejects(freshScope().ingest(notes(2), { onAck }), RangeError);
});

test("an endless source is read only a window ahead of the acks, and is closed on failure", async (t) => {
  const port = await silentPort();
  t.after(port.close);
  const scope = Memory.connect(port.address).scope("a");
  for (const [text, window] of [["short", 4000] as const, ["x".repeat(200_000), 84] as const]) {
    const closed = createGate();
    let read = 0;
    function* endless() {
      try {
        for (read = 1; ; read++) yield { text };
      } finally {
        closed.open();
      }
    }
    await assert.rejects(scope.ingest(endless(), { timeoutMs: 100 }), DeadlineError);
    await closed.opened;
    assert.equal(read, window);
  }
});

test("a wrong key fails an ingest whether its source is silent or floods", async () => {
  const scope = server.connect({ key: "wrong", retryForMs: 0 }).scope("a");
  async function* silent(): AsyncGenerator<MemoryRecord> {
    yield await new Promise<never>(() => {});
  }
  await assert.rejects(scope.ingest(silent()), AuthenticationError);
  await assert.rejects(scope.ingest(Array(200).fill({ text: "x".repeat(100_000) })), AuthenticationError);
});

test("a signal cancels an ingest, and what was acknowledged stays", async () => {
  const scope = freshScope();
  const controller = new AbortController();
  async function* source() {
    yield { text: "kept" };
    await new Promise(() => {});
  }
  const ingest = scope.ingest(source(), { signal: controller.signal, onAck: () => controller.abort() });
  await assert.rejects(ingest, { name: "AbortError" });
  assert.equal((await collect(scope.records())).length, 1);
});
