// The middleware for the Vercel AI SDK, and its example.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { APICallError, generateText, jsonSchema, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { type MiddlewareOptions, quothMiddleware } from "../src/ai.js";
import { AuthenticationError, Memory, type QuothError, UnavailableError } from "../src/index.js";
import { temporaryFolder } from "./support/cleanup.js";
import { collect, storedTexts, waitFor } from "./support/iteration.js";
import { closedPort, freshScope, memory, PACKAGE, Server, server } from "./support/server.js";

type Result = Awaited<ReturnType<MockLanguageModelV3["doGenerate"]>>;
type Reply = { text: string; finish?: Result["finishReason"]["unified"] } | Error;

const ALLERGY = "I'm allergic to walnuts.";
const QUESTION = "Which cake on the menu can I eat?";
const LOOP: Reply[] = [{ text: "Let me look.", finish: "tool-calls" }, { text: "The lemon tart." }];
const CALL = { type: "tool-call", toolCallId: "call-1", toolName: "menu", input: "{}" } as const;
const tools = {
  menu: tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => "Walnut loaf; lemon tart." }),
};

/** Return the AI SDK's mock model behind the middleware. It gives these replies in turn, and records its calls. */
function scriptedModel(replies: Reply[], options: MiddlewareOptions, client = memory) {
  const remaining = [...replies];
  const next = () => {
    const reply = remaining.shift();
    if (!reply || reply instanceof Error) throw reply;
    const usage = { inputTokens: {}, outputTokens: {} } as Result["usage"];
    const end = { finishReason: { unified: reply.finish ?? "stop", raw: undefined }, usage };
    return { text: reply.text, calls: reply.finish === "tool-calls" ? [CALL] : [], end };
  };
  const mock = new MockLanguageModelV3({
    async doGenerate() {
      const { text, calls, end } = next();
      return { content: [{ type: "reasoning", text: "Hm." }, { type: "text", text }, ...calls], warnings: [], ...end };
    },
    async doStream() {
      const { text, calls, end } = next();
      const deltas = text.split(/(?= )/).map((delta) => ({ type: "text-delta", id: "t", delta }) as const);
      const textParts = [{ type: "text-start", id: "t" } as const, ...deltas, { type: "text-end", id: "t" } as const];
      return { stream: convertArrayToReadableStream([...textParts, ...calls, { type: "finish" as const, ...end }]) };
    },
  });
  const calls = () => [...mock.doGenerateCalls, ...mock.doStreamCalls];
  const prompts = () => calls().map((call) => JSON.stringify(call.prompt));
  return { model: wrapLanguageModel({ model: mock, middleware: quothMiddleware(client, options) }), calls, prompts };
}

for (const run of [generateText, streamText]) {
  test(`a tool loop in ${run.name} recalls once, stores once and keeps the block out of the messages`, async (t) => {
    const scope = freshScope();
    await scope.remember(ALLERGY);
    const recall = t.mock.method(Memory.prototype, "prepareContext");
    const { model, prompts } = scriptedModel(LOOP, { scope: scope.name, speaker: "Ann" });
    const messages = [{ role: "user" as const, content: [{ type: "text" as const, text: QUESTION }] }];
    const result = await run({ model, system: "Be brief.", messages, tools, stopWhen: stepCountIs(5) });

    assert.equal(await result.text, "The lemon tart.");
    assert.equal(prompts().filter((prompt) => prompt.includes(ALLERGY)).length, 2);
    assert.equal(recall.mock.callCount(), 1);
    assert.doesNotMatch(JSON.stringify([messages, (await result.response).messages]), /<memory/);
    const stored = await collect(scope.records({ source: "ai-sdk" }));
    assert.deepEqual(
      stored.map((record) => `${record.speaker ?? record.role}: ${record.text}`),
      [`Ann: ${QUESTION}`, "assistant: Let me look.", "assistant: The lemon tart."],
    );
    assert.ok(stored.every((record) => record.session && record.session === stored[0]?.session));
  });
}

test("a turn that stops at a tool call is stored, and the next turn does not store it again", async () => {
  const scope = freshScope();
  const { model } = scriptedModel([{ text: "", finish: "tool-calls" }, { text: "You're welcome." }], {
    scope: scope.name,
  });
  const question = { role: "user" as const, content: QUESTION };
  const { response } = await generateText({ model, tools, messages: [question] });
  await generateText({
    model,
    tools,
    messages: [question, ...response.messages, { role: "user", content: "Thanks." }],
  });
  assert.deepEqual(await storedTexts(scope), [QUESTION, "Thanks.", "You're welcome."]);
});

test("each call chooses its scopes and session, and the provider is not told them", async () => {
  const ann = freshScope();
  const bo = freshScope();
  const shared = freshScope();
  await ann.remember(ALLERGY);
  await shared.remember("The menu changes on Fridays.");
  const { model, calls, prompts } = scriptedModel([{ text: "Not the loaf." }, { text: "Any." }], {});
  for (const user of [ann, bo]) {
    const providerOptions = { quoth: { scope: [user.name, shared.name], session: "chat-1" }, other: { a: 1 } };
    await generateText({ model, prompt: QUESTION, providerOptions });
  }
  const shown = prompts().map((prompt) =>
    prompt
      .match(/walnuts|Fridays/g)
      ?.sort()
      .join(),
  );
  assert.equal(shown[0], "Fridays,walnuts");
  assert.equal(shown[1], "Fridays");
  assert.deepEqual(calls()[0]?.providerOptions, { other: { a: 1 } });
  assert.equal((await collect(bo.records({ session: "chat-1" }))).length, 2);
  assert.equal((await storedTexts(shared)).length, 1);

  await assert.rejects(generateText({ model, prompt: QUESTION }), /this call has no scope/);
  const misspelt = { quoth: { scopes: ann.name } };
  await assert.rejects(
    generateText({ model, prompt: QUESTION, providerOptions: misspelt }),
    /unexpected option "scopes"/,
  );
});

test("a user's id that is missing does not fall back to the middleware's scope", async () => {
  const { model } = scriptedModel([{ text: "Any." }], { scope: freshScope().name });
  const providerOptions = { quoth: { scope: undefined } };
  await assert.rejects(generateText({ model, prompt: QUESTION, providerOptions }), /this call has no scope/);
});

test("the same question in a new turn is recalled afresh", async () => {
  const scope = freshScope();
  const { recordId } = await scope.remember(ALLERGY);
  const { model, prompts } = scriptedModel([{ text: "The tart." }, { text: "Any." }], { scope: scope.name });
  await generateText({ model, prompt: QUESTION });
  await scope.delete(recordId as string);
  await generateText({ model, prompt: QUESTION });
  assert.deepEqual([prompts()[0]?.includes(ALLERGY), prompts()[1]?.includes(ALLERGY)], [true, false]);
});

test("a turn that goes on much later is not shown what was deleted meanwhile", async (t) => {
  const scope = freshScope();
  const { recordId } = await scope.remember(ALLERGY);
  const { model, prompts } = scriptedModel(LOOP, { scope: scope.name });
  const question = { role: "user" as const, content: QUESTION };
  const { response } = await generateText({ model, tools, messages: [question] });
  await scope.delete(recordId as string);
  const now = performance.now.bind(performance);
  t.mock.method(performance, "now", () => now() + 3_600_000);
  await generateText({ model, tools, messages: [question, ...response.messages] });
  assert.deepEqual([prompts()[0]?.includes(ALLERGY), prompts()[1]?.includes(ALLERGY)], [true, false]);
  assert.deepEqual(await storedTexts(scope), [QUESTION, "Let me look.", "The lemon tart."]);
});

test("a retried call is stored once, and a filtered reply not at all", async () => {
  const scope = freshScope();
  const busy = { message: "busy", url: "", requestBodyValues: {}, responseHeaders: { "retry-after-ms": "1" } };
  const replies: Reply[] = [new APICallError({ ...busy, statusCode: 503 }), { text: "Any." }];
  const { model } = scriptedModel([...replies, { text: "Something ru", finish: "content-filter" }], {
    scope: scope.name,
  });
  await generateText({ model, prompt: QUESTION });
  await streamText({ model, prompt: "Be rude." }).consumeStream();
  assert.deepEqual(await storedTexts(scope), [QUESTION, "Any."]);
});

test("an outage fails the call only if asked to, and onError hears of it", async () => {
  const down = Memory.connect(await closedPort(), { key: "none", retryForMs: 0 });
  const failing = scriptedModel(LOOP, { scope: "a", throwOnOutage: true }, down);
  await assert.rejects(generateText({ model: failing.model, prompt: QUESTION }), UnavailableError);
  const errors: QuothError[] = [];
  const { model } = scriptedModel(
    [{ text: "Any." }],
    { scope: "a", outbox: join(temporaryFolder(), "o.db"), onError: (error) => errors.push(error) },
    down,
  );
  assert.equal(await streamText({ model, prompt: QUESTION }).text, "Any.");
  assert.equal(errors.map((error) => error.reason).join(), "UNREACHABLE,UNREACHABLE");
  down.close();
});

test("turns wait out a stopped server, in a file or else in the process, and arrive in order", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const own = await new Server().start();
  const client = own.connect();
  t.after(async () => {
    client.close();
    await own.kill();
  });
  // A folder cannot be an outbox's file.
  const outboxes = { filed: join(temporaryFolder(), "o.db"), held: temporaryFolder() };
  const say = async (prompt: string) => {
    for (const [scope, outbox] of Object.entries(outboxes)) {
      const { model } = scriptedModel([{ text: "Noted." }], { scope, outbox }, client);
      assert.equal((await generateText({ model, prompt })).text, "Noted.");
    }
  };

  await say("One.");
  await own.kill();
  await say(`Two: ghp_${"a1B2".repeat(9)}`);
  await say("Three.");
  await own.start();
  for (const scope of Object.keys(outboxes)) {
    await waitFor(async () => (await storedTexts(client.scope(scope))).length === 6);
    const stored = await storedTexts(client.scope(scope));
    assert.deepEqual(stored, ["One.", "Noted.", "Two: [secret]", "Noted.", "Three.", "Noted."]);
  }
  const log = warn.mock.calls.map((call) => call.arguments[0]).join("\n");
  assert.equal(log.match(/going on without memory/g)?.length, 2);
  assert.ok(!log.includes("Three") && !log.includes(own.key));
});

test("a wrong key is no outage", async () => {
  const stranger = server.connect({ key: "wrong" });
  const { model } = scriptedModel(LOOP, { scope: "a" }, stranger);
  await assert.rejects(generateText({ model, prompt: QUESTION }), AuthenticationError);
  stranger.close();
});

test("a streamed reply that cannot be stored arrives whole, followed by the error", async () => {
  const reader = server.connect({ key: (await memory.mintToken({ permissions: ["read"] })).secret });
  const { model } = scriptedModel([{ text: "The lemon tart." }], { scope: freshScope().name }, reader);
  const errors: unknown[] = [];
  const result = streamText({ model, prompt: QUESTION, onError: ({ error }) => void errors.push(error) });
  assert.deepEqual(await collect(result.textStream), ["The", " lemon", " tart."]);
  assert.equal((errors[0] as QuothError).reason, "NOT_PERMITTED");
  reader.close();
});

test("the example is shown what was said before, and stores its turn", async (t) => {
  const scope = freshScope();
  await scope.remember(ALLERGY);
  const requests: unknown[] = [];
  const api = createServer(async (request, response) => {
    requests.push(await json(request));
    const choices = [{ index: 0, delta: { content: "The tart." }, finish_reason: "stop" }];
    response.setHeader("Content-Type", "text/event-stream").end(`data: ${JSON.stringify({ choices })}\n\n`);
  }).listen(0, "127.0.0.1");
  t.after(() => api.close());
  await once(api, "listening");
  const url = `http://127.0.0.1:${(api.address() as AddressInfo).port}/v1`;
  const flags = ["--url", url, "--model", "any", "--server", server.address, "--user", scope.name, QUESTION];
  const options = { cwd: PACKAGE, env: { ...process.env, QUOTH_KEY: server.key, OPENAI_API_KEY: "none" } };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--import", "tsx", "examples/ai.ts", ...flags],
    options,
  );
  assert.equal(stdout, "The tart.\n");
  assert.match(JSON.stringify(requests), /allergic to walnuts/);
  assert.deepEqual(await storedTexts(scope), [ALLERGY, QUESTION, "The tart."]);
});
