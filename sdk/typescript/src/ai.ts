// `quoth/ai`: long-term memory as middleware for the Vercel AI SDK. It uses only the types of `ai`.

import { randomUUID } from "node:crypto";
import type { LanguageModelMiddleware } from "ai";
import { checkNames, many, typeName } from "./arguments.js";
import { query } from "./chat.js";
import { RECORD_FIELDS } from "./encoding.js";
import { invalid, QuothError } from "./errors.js";
import type { Memory } from "./memory.js";
import type { OneOrMany, RecordFields } from "./options.js";

/** A call's `providerOptions.quoth` overrides the middleware's. The fields go on each record. */
export interface TurnSettings extends Omit<RecordFields, "externalId" | "role"> {
  /** All are recalled from, and the first is written to. */
  scope?: OneOrMany<string> | undefined;
  budget?: number | undefined;
}

export interface MiddlewareOptions extends TurnSettings {
  /** Takes a QuothError that would otherwise fail the call, which then goes on without memory. */
  onError?: ((error: QuothError) => unknown) | undefined;
}

type Wrapped = Parameters<NonNullable<LanguageModelMiddleware["wrapStream"]>>[0];
type Params = Wrapped["params"];
type Prompt = Params["prompt"];
type StreamPart = Awaited<ReturnType<Wrapped["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;

interface Step {
  params: Params;
  store: (reply: string, finishReason: { unified: string }) => Promise<unknown>;
}

interface Turn {
  block: string;
  session: string;
  since: number;
}

const SETTINGS = ["scope", "budget", ...RECORD_FIELDS.filter((name) => name !== "externalId" && name !== "role")];
const MOST_TURNS = 1000;
const FRESH_MS = 300_000; // A turn that waited for someone's approval must not show what was deleted meanwhile.
const UNANSWERED = ["error", "content-filter"];

/**
 * For `wrapLanguageModel`. It recalls before a turn's first step, and shows the block in each.
 *
 * Middleware cannot tell which step is the last, so each stores what it added: the first the user's message, and
 * every one its reply.
 */
export function quothMiddleware(memory: Memory, options: MiddlewareOptions = {}): LanguageModelMiddleware {
  if (typeof memory?.scope !== "function") throw invalid(`memory must be a Memory, not ${typeName(memory)}`);
  checkNames(options, [...SETTINGS, "onError"]);
  const { onError, ...defaults } = options;
  const turns = new Map<string, Turn>();

  async function report(error: unknown): Promise<string> {
    if (!(onError && error instanceof QuothError)) throw error;
    await onError(error);
    return "";
  }

  async function begin(given: Params): Promise<Step> {
    // A gateway would pass on our options, and with them the user's name.
    const { quoth = {}, ...providerOptions } = given.providerOptions ?? {};
    checkNames(quoth, SETTINGS);
    const { scope, budget, ...fields } = { ...defaults, ...(quoth as TurnSettings) };
    const scopes = scopeNames(scope);
    const { prompt, abortSignal: signal } = given;
    const end = prompt.findLastIndex((message) => message.role === "user") + 1;
    const first = !prompt.slice(end).some(usesTools);

    const key = JSON.stringify([scopes, fields.session, query(prompt)]);
    let turn = first ? undefined : turns.get(key);
    if (!turn || performance.now() - turn.since > FRESH_MS) {
      const block = await memory.prepareContext(prompt, budget, { scopes, signal }).catch(report);
      turn = { block, session: turn?.session ?? fields.session ?? randomUUID(), since: performance.now() };
      turns.delete(key);
      turns.set(key, turn);
      if (turns.size > MOST_TURNS) turns.delete(turns.keys().next().value as string);
    }

    const stored = { source: "ai-sdk", ...fields, session: turn.session };
    return {
      params: { ...given, providerOptions, prompt: withBlock(prompt, end - 1, turn.block) },
      store: async (reply, finishReason) => {
        if (UNANSWERED.includes(finishReason.unified)) return;
        const said = [...(first ? prompt.slice(0, end) : []), { role: "assistant", content: reply }];
        await memory.scope(scopes[0]).rememberTurn(said, stored).catch(report);
      },
    };
  }

  return {
    specificationVersion: "v3",

    async wrapGenerate({ model, params }) {
      const step = await begin(params);
      const result = await model.doGenerate(step.params);
      await step.store(
        result.content.map((part) => (part.type === "text" ? part.text : "")).join(""),
        result.finishReason,
      );
      return result;
    },

    async wrapStream({ model, params }) {
      const step = await begin(params);
      const result = await model.doStream(step.params);
      return { ...result, stream: result.stream.pipeThrough(storing(step)) };
    },
  };
}

/** Passes text on as it comes, and holds back only the finish until the reply is durable. */
function storing(step: Step): TransformStream<StreamPart, StreamPart> {
  let reply = "";
  let failed = false;
  return new TransformStream({
    async transform(part, controller) {
      if (part.type === "text-delta") reply += part.delta;
      failed ||= part.type === "error";
      if (part.type === "finish" && !failed) {
        await step.store(reply, part.finishReason).catch((error) => controller.enqueue({ type: "error", error }));
      }
      controller.enqueue(part);
    },
  });
}

/** The block opens a copy of the user's latest message, so a provider's cache of earlier ones still serves. */
function withBlock(prompt: Prompt, at: number, block: string): Prompt {
  const asked = prompt[at];
  if (!block || asked?.role !== "user") return prompt;
  return prompt.with(at, { ...asked, content: [{ type: "text", text: `${block}\n\n` }, ...asked.content] });
}

function usesTools({ role, content }: Prompt[number]): boolean {
  return role === "tool" || (role === "assistant" && content.some((part) => part.type === "tool-call"));
}

/** A user's id that is missing must not send their words to some shared scope. */
function scopeNames(scope: TurnSettings["scope"]): [string, ...string[]] {
  const names = many(scope);
  if (!names.length || !names.every((name) => name && typeof name === "string")) {
    throw invalid(
      "this call has no scope; give a name, or a list of names, to quothMiddleware or in providerOptions.quoth",
    );
  }
  return names as [string, ...string[]];
}
