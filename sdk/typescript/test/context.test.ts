// A conversation's context, and the standing instructions.

import assert from "node:assert/strict";
import { test } from "node:test";
import { InvalidRequestError, NotFoundError, type Pack } from "../src/index.js";
import { freshScope, memory } from "./support/server.js";

const INSTRUCTION = "Always answer in metric units.";
const ALLERGY = "I'm allergic to peanuts.";
const DENTIST = "My dentist is Doctor Okafor.";

/** Return a scope in which a user has given an instruction, a constraint and a fact. */
async function knownUser() {
  const scope = freshScope();
  await scope.ingest([INSTRUCTION, ALLERGY, DENTIST].map((text) => ({ text, role: "user", session: "monday" })));
  return scope;
}

const partsOf = (pack: Pack) => Object.fromEntries(pack.evidence.map(({ text, part }) => [text, part]));

test("a question gets its answer, and prepareContext gives the same prompt", async () => {
  const scope = await knownUser();
  const messages = [{ role: "user", content: "Who is my dentist?" }];
  const pack = await scope.context(messages, 300, { reinforce: false });
  assert.equal(partsOf(pack)[DENTIST], "relevant");
  assert.ok(pack.tokens <= 300);
  assert.equal(await scope.prepareContext(messages, 300), pack.prompt);
});

test("a request brings its constraint, and thanks only the standing instruction", async () => {
  const scope = await knownUser();
  const request = await scope.context("Give me a recipe for satay sauce.");
  assert.deepEqual([partsOf(request)[INSTRUCTION], partsOf(request)[ALLERGY]], ["instructions", "constraints"]);

  const thanks = await scope.context("Thanks!");
  assert.deepEqual([thanks.need, partsOf(thanks)], ["nothing", { [INSTRUCTION]: "instructions" }]);
  assert.equal(await scope.prepareContext(), thanks.prompt);
});

test("context draws on each scope that it names", async () => {
  const [ann, team] = [await knownUser(), freshScope()];
  await team.remember("The dentist's surgery is closed in August.");
  const { evidence } = await memory.context("When can I see my dentist?", 500, { scopes: [ann.name, team.name] });
  assert.deepEqual(new Set(evidence.map((quote) => quote.scope)), new Set([ann.name, team.name]));
});

test("resume gives the end of a session whatever the messages say", async () => {
  const scope = await knownUser();
  for (const resume of [true, "monday"]) {
    const pack = await scope.context([], undefined, { resume });
    assert.deepEqual([pack.need, pack.prompt.includes(DENTIST)], ["last_session", true]);
  }
});

test("a dismissed instruction leaves the list and the context, until that is undone", async () => {
  const scope = await knownUser();
  const { recordId } = await scope.remember("The door code is 4417.");
  await scope.pin(recordId as string);
  const listed = await scope.instructions();
  assert.deepEqual(
    listed.map(({ text, pinned }) => [text, pinned]),
    [
      [INSTRUCTION, false],
      ["The door code is 4417.", true],
    ],
  );

  for (const instruction of listed) await scope.dismissInstruction(instruction);
  assert.deepEqual([await scope.instructions(), await scope.prepareContext("Thanks!")], [[], ""]);
  for (const { id } of listed) await scope.dismissInstruction(id, { undo: true });
  assert.deepEqual(await scope.instructions(), listed);
  await assert.rejects(scope.dismissInstruction("none"), NotFoundError);
});

test("a wrong argument is refused by name", async () => {
  const scope = freshScope();
  const faults: [() => Promise<unknown>, RegExp][] = [
    [() => scope.context("Hello.", { budget: 100 } as never), /budget must be a number, not Object/],
    [() => scope.context("Hello.", 100, { limit: 1 } as never), /unexpected option "limit"/],
    [() => scope.context("Hello.", 100, { resume: "" }), /resume must be true/],
    [() => scope.dismissInstruction(undefined as never), /the instruction's id must be a string/],
  ];
  for (const [call, message] of faults) await assert.rejects(call, { constructor: InvalidRequestError, message });
});
