// Storing, reading, listing and erasing records, and naming their speakers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { InvalidRequestError, type MemoryRecord, NotFoundError, RejectedError } from "../src/index.js";
import { collect } from "./support/iteration.js";
import { freshScope } from "./support/server.js";

test("a record comes back with every field as it was written", async () => {
  const scope = freshScope();
  const written = {
    text: "We moved to Lisbon 🇵🇹.",
    speaker: "Alice",
    role: "user",
    session: "s1",
    time: "2026-03-02T09:30:00+05:45",
    source: "chat",
    externalId: "m1",
    kind: "news",
    tags: ["home", "move"],
    importance: 0,
    metadata: { nested: { list: [1, "two", null, true] } },
  } satisfies MemoryRecord;
  const { text, ...fields } = written;
  const ack = await scope.remember(text, fields);
  assert.deepEqual([ack.status, ack.indexed, ack.externalId, typeof ack.revision], ["STORED", true, "m1", "number"]);
  const read = await scope.get({ externalId: "m1" });
  assert.deepEqual(read, { ...read, ...written, recordId: ack.recordId, speakerId: "Alice" });
  assert.deepEqual(JSON.parse(read.metadataJson), written.metadata);
  assert.deepEqual(await scope.get(read.recordId), read);
});

test("a Date is stored as the same instant with the local offset", async (t) => {
  const zone = process.env.TZ;
  t.after(() => (zone === undefined ? delete process.env.TZ : Object.assign(process.env, { TZ: zone })));
  process.env.TZ = "America/St_Johns";
  const scope = freshScope();
  const time = new Date("2026-01-15T01:00:00.250Z");
  await scope.remember("Late dinner.", { time, externalId: "a" });
  const read = await scope.get({ externalId: "a" });
  assert.match(read.time, /^2026-01-14T21:30:00\.250*-03:30$/);
  assert.deepEqual(new Date(read.time), time);
});

test("records that were read back can be ingested as they are", async () => {
  const from = freshScope();
  const to = freshScope();
  await from.remember("Copy me.", { time: "2020-05-05T05:05:05-07:00", metadata: { a: 1 } });
  await to.ingest(from.records());
  const [copy] = await collect(to.records());
  assert.deepEqual([copy?.text, copy?.time, copy?.metadata], ["Copy me.", "2020-05-05T05:05:05-07:00", { a: 1 }]);
});

test("an external id is a duplicate, is replaced, stays erased and is restored", async () => {
  const scope = freshScope();
  const externalId = "doc";
  const first = await scope.remember("one", { externalId });
  const again = await scope.remember("one", { externalId });
  assert.deepEqual([again.status, again.recordId], ["DUPLICATE", first.recordId]);
  await assert.rejects(scope.remember("two", { externalId }), (error) => {
    return error instanceof RejectedError && error.ack.status === "REJECTED" && error.ack.externalId === externalId;
  });
  assert.equal((await scope.remember("two", { externalId, replace: true })).status, "STORED");
  await assert.rejects(scope.remember("three", { replace: true }), /replace needs the externalId/);
  assert.equal(await scope.delete({ externalIds: externalId }), 1);
  assert.equal((await scope.remember("two", { externalId })).status, "ERASED");
  assert.equal((await scope.remember("two", { externalId, restore: true })).status, "STORED");
});

test("records are listed by time, either way round and within a filter", async () => {
  const scope = freshScope();
  await scope.ingest([
    { text: "b", time: "2026-01-02T00:00:00Z", role: "assistant", tags: ["x", "y"], source: "mail" },
    { text: "a", time: "2026-01-01T00:00:00Z", speaker: "Ann", tags: ["x"], session: "s" },
    { text: "c", time: "2026-01-03T00:00:00Z", speaker: "Bob", kind: "decision" },
  ]);
  const texts = async (options = {}) => (await collect(scope.records(options))).map((record) => record.text).join("");
  assert.equal(await texts(), "abc");
  assert.equal(await texts({ newestFirst: true }), "cba");
  assert.equal(await texts({ since: new Date("2026-01-02T00:00:00Z"), until: "2026-01-03T00:00:00Z" }), "b");
  assert.equal(await texts({ speaker: new Set(["Ann", "Bob"]) }), "ac");
  assert.equal(await texts({ tag: ["x", "y"] }), "b");
  assert.equal(await texts({ role: "assistant" }), "b");
  assert.equal(await texts({ source: "mail" }), "b");
  assert.equal(await texts({ session: "s" }), "a");
  assert.equal(await texts({ kind: "decision" }), "c");
  await assert.rejects(texts({ sessions: "s" }), { name: "InvalidRequestError", message: /option "sessions"/ });
});

test("records, sessions and scopes are erased and counted", async () => {
  const scope = freshScope();
  const acks = await scope.ingest(["a", "b", "b", "c", "c", "c"].map((session) => ({ text: "hello", session })));
  const id = acks[0]?.recordId ?? "";
  await assert.rejects(scope.delete({ recordIds: id, externalIds: ["\ud800"] }), InvalidRequestError);
  assert.equal(await scope.delete([]), 0);
  assert.equal(await scope.delete(id), 1);
  await assert.rejects(scope.get(id), NotFoundError);
  assert.equal(await scope.deleteSession("b"), 2);
  assert.equal(await scope.deleteScope(), 3);
  assert.deepEqual(await collect(scope.records()), []);
});

test("speakers are named, aliased, merged, owned and corrected, and each can be undone", async () => {
  const scope = freshScope();
  const [ack] = await scope.ingest(["v1", "v2"].map((speaker) => ({ text: "hello", speaker })));
  const id = ack?.recordId ?? "";
  await scope.nameSpeaker("v1", "Alice");
  await scope.aliasSpeaker("v1", "Ali");
  await scope.setOwner("v1");
  const first = async () => (await scope.speakers()).find((speaker) => speaker.id === "v1");
  const expected = { id: "v1", name: "Alice", aliases: ["Ali"], owner: true, mergedIds: [], recordCount: 1 };
  assert.deepEqual(await first(), expected);
  await scope.mergeSpeakers("v2", "v1");
  assert.deepEqual([(await first())?.mergedIds, (await first())?.recordCount], [["v2"], 2]);
  await scope.correctSpeaker(id, "v3");
  assert.deepEqual([(await scope.get(id)).speakerId, (await scope.get(id)).originalSpeaker], ["v3", "v1"]);

  await scope.correctSpeaker(id, null);
  await scope.mergeSpeakers("v2", null);
  await scope.nameSpeaker("v1", null);
  await scope.aliasSpeaker("v1", []);
  await scope.setOwner(null);
  assert.deepEqual(await first(), { ...expected, name: "v1", aliases: [], owner: false });
});

test("an empty list in a filter is an error rather than no filter", async () => {
  await assert.rejects(collect(freshScope().records({ session: [] })), /session is an empty list/);
});
