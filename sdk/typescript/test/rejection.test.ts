// Records and arguments that cannot be sent.

import assert from "node:assert/strict";
import { test } from "node:test";
import { InvalidRequestError, type MemoryRecord, RejectedError } from "../src/index.js";
import { collect } from "./support/iteration.js";
import { freshScope, memory } from "./support/server.js";

const circular: Record<string, unknown> = {};
circular.self = circular;

const FAULTS: [string, object, RegExp][] = [
  ["half an emoji in its text", { text: "cut 😀".slice(0, -1) }, /^text holds the lone surrogate U\+D83D/],
  ["a lone surrogate in a label", { speaker: "\udc00" }, /^speaker holds the lone surrogate U\+DC00/],
  ["a lone surrogate in a tag", { tags: ["fine", "\ud800"] }, /tags holds the lone surrogate/],
  ["a lone surrogate in a metadata value", { metadata: { a: ["\ud800"] } }, /^metadata holds the lone surrogate/],
  ["a lone surrogate in a metadata name", { metadata: { "\ud800": 1 } }, /^metadata holds the lone surrogate/],
  ["an invalid Date", { time: new Date("never") }, /^time is an invalid Date/],
  ["a number for a time", { time: 1_700_000_000 }, /^time must be a Date or RFC 3339 text, not number/],
  ["a time without an offset", { time: "2026-01-01T10:00:00" }, /time/],
  ["too much text", { text: "x".repeat(200_001) }, /^text has 200,001 characters; the limit is 200,000/],
  ["metadata larger than a request", { metadata: { a: "x".repeat(17_000_000) } }, /far past their limits/],
  ["NaN in its metadata", { metadata: { a: Number.NaN } }, /JSON: "a" is NaN/],
  ["a bigint in its metadata", { metadata: { a: 1n } }, /JSON: "a" is of type bigint/],
  ["a Map in its metadata", { metadata: { a: new Map() } }, /JSON: "a" is of type Map/],
  ["a Date in its metadata", { metadata: { a: new Date() } }, /JSON: "a" is of type Date/],
  ["undefined in a metadata list", { metadata: { a: [undefined] } }, /JSON: "0" is of type undefined/],
  ["circular metadata", { metadata: circular }, /^metadata cannot be written as JSON: [^\n]*circular[^\n]*$/],
  ["a list for metadata", { metadata: [1] }, /^metadata must be a plain object, not Array/],
  ["a number for text", { text: 7 }, /^text must be a string, not number/],
  ["a number for an external id", { externalId: 0 }, /^externalId must be a string, not number/],
  ["a string for importance", { importance: "high" }, /^importance must be a number, not string/],
  ["an importance out of range", { importance: 2 }, /importance/],
  ["an unknown role", { role: "robot" }, /^role is "robot"; it must be one of user, assistant, system, tool/],
];

for (const [fault, fields, cause] of FAULTS) {
  test(`a record with ${fault} is rejected, and its neighbours are stored`, async () => {
    const scope = freshScope();
    const bad = { text: "bad", ...fields } as MemoryRecord;
    const acks = await scope.ingest([{ text: "before" }, bad, { text: "after" }], { wait: false });
    assert.equal(acks.map((ack) => ack.status).join(), "STORED,REJECTED,STORED");
    assert.match(acks[1]?.error ?? "", cause);
    const { text, ...rest } = bad;
    await assert.rejects(scope.remember(text, rest), (e) => e instanceof RejectedError && cause.test(e.message));
    assert.equal((await collect(scope.records())).map((record) => record.text).join(), "before,after");
  });
}

test("what is not a record, or has a misspelt field, is rejected", async () => {
  const notRecords = [null, "text", [], { text: "a", external_id: "b" }] as unknown as MemoryRecord[];
  const acks = await freshScope().ingest(notRecords);
  assert.equal(acks.map((ack) => ack.status).join(), "REJECTED,REJECTED,REJECTED,REJECTED");
  assert.equal(acks[0]?.error, "expected a record, not null");
  assert.match(acks[3]?.error ?? "", /^unexpected field "external_id"; expected externalId, /);
});

test("the limit on text counts code points, not UTF-16 units", async () => {
  const scope = freshScope();
  assert.equal((await scope.remember("😀".repeat(100_001), { wait: false })).status, "STORED");
  await scope.deleteScope();
});

test("a malformed argument fails as an InvalidRequestError that names it", async () => {
  const scope = freshScope();
  const calls: [() => Promise<unknown>, RegExp][] = [
    [() => scope.recall("\ud83d"), /^query holds the lone surrogate/],
    [() => scope.recall({ budget: 100 } as never), /^query must be a string/],
    [() => scope.recall("q", { budget: 1.5 }), /^budget is 1.5/],
    [() => scope.recall("q", { budget: 1 }), /budget/],
    [() => scope.recall("q", { effort: "hard" as never }), /^effort is "hard"/],
    [() => scope.recall("q", { minRevisions: { a: 0.5 } }), /^minRevisions/],
    [() => scope.recall("q", { timeoutMs: Number.NaN }), /^timeoutMs/],
    [() => scope.recall("q", { signal: new AbortController() as never }), /^signal must be an AbortSignal/],
    [() => scope.recall("q".repeat(17_000_000)), /the limit is 16 MiB/],
    [() => scope.remember("a", { replace: "no" as never }), /^replace must be true or false/],
    [() => scope.ingest("text" as never), /^records must be an iterable/],
    [() => scope.ingest({ text: "a" } as never), /^records must be an iterable/],
    [() => scope.get(undefined as never), /^recordId must be a string/],
    [() => scope.delete(undefined as never), /^there are no ids to delete/],
    [() => scope.delete({ externalId: "a" } as never), /^unexpected option "externalId"/],
    [() => scope.watch({ cursor: "nonsense" }).next(), /cursor/],
    [() => memory.scope("\ud800").speakers(), /^scope holds the lone surrogate/],
    [() => memory.scope("a*").ingest([{ text: "a" }]), /scope/],
    [() => memory.createKey("k", { scopes: [] }), /^scopes is empty/],
    [() => memory.mintToken({ permissions: [] }), /^permissions is empty/],
    [() => memory.jobs({ state: "done" as never }).next(), /^state is "done"/],
  ];
  for (const [call, message] of calls) {
    await assert.rejects(call, (error) => error instanceof InvalidRequestError && message.test(error.message));
  }
});
