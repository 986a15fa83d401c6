// Facts, claims and calculations.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  type Fact,
  InvalidRequestError,
  Memory,
  ModelError,
  NotFoundError,
  RejectedError,
  type Scope,
} from "../src/index.js";
import { collect, collectThrough } from "./support/iteration.js";
import { Relay } from "./support/relay.js";
import { freshScope, memory, server } from "./support/server.js";

const day = (month: number) => `2026-0${month}-10T12:00:00+01:00`;
const values = (facts: Fact[]) => facts.map((fact) => fact.value);

async function rememberAsAlice(scope: Scope, text: string, month: number): Promise<string> {
  return (await scope.remember(text, { speaker: "Alice", time: day(month) })).recordId ?? "";
}

test("facts are read at any valid time and knowledge time, with their history", async () => {
  const scope = freshScope();
  const lisbon = await rememberAsAlice(scope, "I live in Lisbon.", 6);
  await rememberAsAlice(scope, "I live in Berlin.", 1);
  const [fact] = await scope.facts({ subject: "alice", kind: ["profile"] });
  assert.ok(fact);
  assert.deepEqual(
    [fact.value, fact.validFrom, fact.validTo, fact.sources, fact.status, fact.authority, fact.precision],
    ["Lisbon", day(6), undefined, [lisbon], "active", "own", "said"],
  );
  assert.deepEqual(values(await scope.facts({ validAt: day(3) })), ["Berlin"]);
  assert.deepEqual(values(await scope.facts({ knownAt: fact.recordedAt, allTime: true })), ["Lisbon"]);
  assert.deepEqual(values(await scope.searchFacts("home town", { limit: 1, status: "superseded" })), ["Berlin"]);
  const history = await scope.factHistory(fact.id);
  assert.deepEqual(values(history.facts), ["Berlin", "Lisbon"]);
  assert.deepEqual([history.claims[0]?.origin, history.claims[0]?.quote], ["rule", "I live in Lisbon."]);
  const profile = await scope.profile("Alice");
  assert.match(profile.prompt, /Alice lives_in Lisbon/);
  assert.doesNotMatch(JSON.stringify([history, profile]), /\$typeName/);
});

test("a fact that later words may have ended is listed with them, until it is asserted again", async () => {
  const scope = freshScope();
  await scope.assertFact("Alice", "diet", "vegetarian", { validFrom: day(1) });
  await rememberAsAlice(scope, "I live in Lisbon.", 2);
  const recordId = await rememberAsAlice(scope, "I eat meat again now.", 3);
  const doubted = await scope.facts({ possiblyOutOfDate: true });
  assert.deepEqual(
    doubted.map((fact) => [fact.value, fact.possiblyOutOfDate, fact.lastStatedAt, fact.laterWords]),
    [["vegetarian", true, undefined, [{ recordId, text: "I eat meat again now.", time: day(3) }]]],
  );
  assert.equal((await scope.facts({ predicate: "lives_in" }))[0]?.lastStatedAt, day(2));

  await scope.assertFact("Alice", "diet", "vegetarian");
  assert.deepEqual(await scope.facts({ possiblyOutOfDate: true }), []);
});

test("a fact is asserted, contested, settled, corrected, ended and erased", async () => {
  const scope = freshScope();
  const watch = scope.watch();
  await watch.started;
  const porto = await scope.assertFact("Alice", "Lives in", "Porto", { validFrom: day(1), tags: "home" });
  await collectThrough(watch, (change) => change.kind === "facts");
  await rememberAsAlice(scope, "I live in Lisbon.", 6);
  const [conflict] = await scope.conflicts();
  assert.deepEqual([conflict?.fact.tags, conflict?.rivals[0]?.value], [["home"], "Lisbon"]);
  await scope.settleConflict(porto.id);
  assert.deepEqual(await scope.conflicts(), []);
  const { id } = await scope.correctFact(porto.id, { value: "Oporto" });
  await scope.retractFact(id, { endedAt: day(3) });
  assert.deepEqual([values(await scope.facts({ validAt: day(2) })), await scope.facts()], [["Oporto"], []]);
  assert.ok((await scope.deleteFact(id)) > 0);
  await assert.rejects(scope.resolve(id), NotFoundError);
});

test("an assertion whose answer was lost is sent again, and made once", async () => {
  const scope = freshScope();
  const watch = scope.watch();
  await watch.started;
  const relay = await new Relay(server.address).start();
  const client = Memory.connect(relay.address, { key: server.key, retryForMs: 60_000 });
  const asserted = client.scope(scope.name).assertFact("Alice", "likes", "jazz");
  await collectThrough(watch, (change) => change.kind === "facts");
  relay.mute = false;
  relay.cut();
  assert.equal((await scope.factHistory((await asserted).id)).claims.length, 1);
  client.close();
  await relay.close();
});

test("commitments are listed soonest due first until they are resolved", async () => {
  const scope = freshScope();
  await scope.assertFact("Alice", "will", "call the vet");
  const report = await scope.assertFact("Alice", "will", "send the report", { due: "2026-06-12" });
  await scope.assertFact("Bob", "owes", "the rent", { due: "2026-06-11", kind: "commitment" });
  assert.deepEqual(values(await scope.commitments()), ["the rent", "send the report", "call the vet"]);
  await scope.resolve(report.id);
  assert.deepEqual(values(await scope.commitments({ subject: "Alice" })), ["call the vet"]);
  await scope.setFactStatus(report.id, "active");
  assert.equal((await scope.commitments()).length, 3);
});

test("a pack marks what is superseded, and has dates, facts, a timeline and calculations", async () => {
  const scope = freshScope();
  const berlin = await rememberAsAlice(scope, "I live in Berlin.", 1);
  const lisbon = await rememberAsAlice(scope, "We moved to Lisbon yesterday.", 6);
  await rememberAsAlice(scope, "I visited the glass museum yesterday.", 3);
  await rememberAsAlice(scope, "I visited the lighthouse on 20 March.", 5);
  const pack = await scope.recall("Where does Alice live?");
  const quote = (id: string) => pack.evidence.find((item) => item.recordId === id);
  assert.deepEqual([quote(berlin)?.superseded, quote(berlin)?.supersededBy], [true, lisbon]);
  assert.deepEqual(quote(lisbon)?.dates, [
    { text: "yesterday", firstDay: "2026-06-09", lastDay: "2026-06-09", precision: "day" },
  ]);
  assert.deepEqual(values(pack.facts), ["Lisbon"]);
  const { reading, timeline } = await scope.recall("In what order did Alice visit places?");
  assert.ok(reading.intents.includes("history"));
  assert.ok(timeline.some((event) => event.firstDay === "2026-03-20" && event.speaker === "Alice"));
  const { calculations } = await scope.recall("How many days passed between the glass museum and the lighthouse?");
  assert.deepEqual([calculations[0]?.result, calculations[0]?.number], ["11 days", 11]);
});

test("a calculation takes records and facts, and says why it has no result", async () => {
  const scope = freshScope();
  const bike = { recordId: await rememberAsAlice(scope, "On 3 May I paid $1,200.50 for a bike.", 6) };
  const lights = { recordId: await rememberAsAlice(scope, "Lights were 40 dollars.", 7) };
  const total = await scope.calculate("sum", [bike, lights]);
  assert.deepEqual([total.number, total.decimal, total.operands[1]?.value], [1240.5, "1240.5", "$40"]);
  assert.equal((await scope.calculate("average", total.operands)).number, 620.25);
  const unclear = await scope.calculate("latest", [bike, { ...lights, quote: "Lights" }]);
  assert.deepEqual([unclear.result, unclear.unclear], [undefined, "operand 2 has no date"]);
  const first = [await scope.assertFact("Ann", "likes", "jazz"), await scope.assertFact("Ann", "likes", "chess")];
  const second = await scope.assertFact("Cy", "likes", "Chess");
  assert.deepEqual((await scope.calculate("except", first, { second })).items, ["jazz"]);
});

test("capture stores nothing in a preview, or if a message is invalid", async () => {
  const scope = freshScope();
  const messages = [
    { role: "developer", content: "I live in the cloud." },
    ...Array<string>(10).fill("ok"),
    { role: "user", name: "Alice", content: "I live in Lisbon. Do I like jazz?" },
  ] as const;
  const previewed = await scope.capture(messages, { preview: true });
  assert.deepEqual(
    previewed.map((claim) => [claim.subject, claim.value, claim.quote, claim.recordId]),
    [["Alice", "Lisbon", "I live in Lisbon.", undefined]],
  );
  await assert.rejects(scope.capture([...messages, { text: " " }]), RejectedError);
  assert.deepEqual(await collect(scope.records()), []);
  const [claim] = await scope.capture(messages);
  assert.deepEqual((await scope.facts())[0]?.sources, [claim?.recordId]);
});

test("a predicate can be made to hold one value", async () => {
  const scope = freshScope();
  await scope.assertFact("Alice", "desk", "4B", { validFrom: day(1) });
  await scope.assertFact("Alice", "desk", "7A", { validFrom: day(2) });
  await memory.setPredicate("desk", { oneValued: true });
  assert.deepEqual(values(await scope.facts()), ["7A"]);
  assert.ok((await memory.predicates()).some(({ name, oneValued }) => name === "desk" && oneValued));
});

test("without a language model, what needs one is a ModelError", async () => {
  const scope = freshScope();
  assert.deepEqual([(await memory.status()).languageModels, await collect(scope.modelCalls())], [{}, []]);
  for (const call of [() => scope.extract(), () => scope.profile("Alice", { summarise: true })]) {
    await assert.rejects(call, (error) => error instanceof ModelError && error.reason === "NO_LANGUAGE_MODEL");
  }
});

test("a bad argument about facts names its cause", async () => {
  const scope = freshScope();
  const cases: [() => Promise<unknown>, RegExp][] = [
    [() => scope.facts({ subjects: "Alice" } as never), /unexpected option "subjects"/],
    [() => scope.facts({ subject: [] }), /subject is an empty list/],
    [() => scope.facts({ kind: "rumour" as never }), /one of profile/],
    [() => scope.assertFact("Alice", "age", 7 as never), /value must be a string/],
    [() => scope.assertFact("Alice", "will", "go", { due: "Friday" }), /due/],
    [() => scope.calculate("sum", ["id" as never]), /operand/],
    [() => scope.capture({ content: null } as never), /"content"/],
    [() => memory.setPredicate("desk", {} as never), /oneValued must be true or false/],
  ];
  for (const [call, cause] of cases) {
    await assert.rejects(call, (error) => error instanceof InvalidRequestError && cause.test(error.message));
  }
});
