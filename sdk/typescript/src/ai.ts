// `quoth/ai`: long-term memory as middleware for the Vercel AI SDK. It uses only the types of `ai`.

import { createHash, randomUUID } from "node:crypto";
import type { LanguageModelMiddleware } from "ai";
import { checkNames, checkString, toArray, typeName } from "./arguments.js";
import { type Message, recentMessages, recordsForLastTurn } from "./chat.js";
import { RECORD_FIELDS } from "./convert/records.js";
import { invalidRequest, QuothError } from "./errors.js";
import type { Memory } from "./memory.js";
import { type Caller, guardFor, isOutage, storeTurn } from "./outages.js";
import { maskKnownSecrets } from "./secrets.js";
import type { OneOrMany } from "./types/common.js";
import type { RecordFields } from "./types/records.js";

const TURN_SETTINGS = ["scope", "budget", ...RECORD_FIELDS.filter((name) => name !== "externalId" && name !== "role")];
const MAX_CACHED_TURNS = 1000;
// A turn that waited for someone's approval must not show what was deleted meanwhile.
const MAX_BLOCK_AGE_MS = 300_000;
// The user's message and the exchange before it. The message alone, such as "yes", may be in two chats at once.
const MESSAGES_IN_TURN_KEY = 3;
const UNANSWERED_FINISH_REASONS = ["error", "content-filter"];

/**
 * Which scopes a turn uses, and the fields that go on each of its records.
 *
 * A call's `providerOptions.quoth` overrides the middleware's settings.
 */
export interface TurnSettings extends Omit<RecordFields, "externalId" | "role"> {
  /** The scopes to recall from. The first is also written to. */
  scope?: OneOrMany<string> | undefined;
  /** The most tokens that the memory block may take. The default is 800. */
  budget?: number | undefined;
}

/** Options of `quothMiddleware`. */
export interface MiddlewareOptions extends TurnSettings {
  /** Receives every QuothError, even an outage's. The call then goes on without memory. */
  onError?: ((error: QuothError) => unknown) | undefined;
  /** Fail the call in an outage. By default it goes on without memory, and its turn waits in the outbox. */
  throwOnOutage?: boolean | undefined;
  /** The outbox's file. By default each server and key has one in ~/.quoth/agents/outboxes. */
  outbox?: string | undefined;
  /** Send API tokens and private keys to Quoth as they are. By default they are masked. */
  keepSecrets?: boolean | undefined;
}

type WrapStreamArguments = Parameters<NonNullable<LanguageModelMiddleware["wrapStream"]>>[0];

type CallParams = WrapStreamArguments["params"];

type Prompt = CallParams["prompt"];

type StreamPart =
  Awaited<ReturnType<WrapStreamArguments["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;

/** One call to the model within a turn: its parameters with the memory block added, and how to store its reply. */
interface Step {
  params: CallParams;
  storeReply: (reply: string, finishReason: { unified: string }) => Promise<unknown>;
}

/** What the steps of one turn share: the memory block, the session, and when the block was recalled. */
interface CachedTurn {
  block: string;
  session: string;
  recalledAt: number;
}

/**
 * Return middleware for `wrapLanguageModel` that recalls before a turn's first step, and shows the block in each step.
 *
 * Middleware cannot tell which step is the last, so each step stores what it added: the first stores the user's
 * message, and every step stores its reply.
 */
export function quothMiddleware(memory: Memory, options: MiddlewareOptions = {}): LanguageModelMiddleware {
  if (typeof memory?.scope !== "function") throw invalidRequest(`memory must be a Memory, not ${typeName(memory)}`);
  checkNames(options, [...TURN_SETTINGS, "onError", "throwOnOutage", "outbox", "keepSecrets"]);
  const { onError, throwOnOutage, outbox, keepSecrets, ...defaults } = options;
  const guard = throwOnOutage
    ? undefined
    : guardFor(memory, outbox == null ? undefined : checkString(outbox, "outbox"));
  const cachedTurns = new Map<string, CachedTurn>();

  /** Pass a QuothError to `onError` and return an empty block, or throw if it is neither taken nor ridden out. */
  async function handleError(error: unknown): Promise<string> {
    if (onError && error instanceof QuothError) await onError(error);
    else if (!(guard && isOutage(error))) throw error;
    return "";
  }

  /** Return the memory block for a call to the model. */
  async function recall(
    { prompt, abortSignal: signal }: CallParams,
    scopes: string[],
    budget?: number,
  ): Promise<string> {
    const messages = keepSecrets
      ? prompt
      : recentMessages(prompt).map(({ role, text }) => ({ role, content: maskKnownSecrets(text) }));
    const fetchBlock = ({ client, timeoutMs }: Caller) =>
      client.prepareContext(messages, budget, { scopes, signal, timeoutMs });
    return guard ? guard.call(fetchBlock) : fetchBlock({ client: memory });
  }

  /** Store the last turn of some messages. */
  async function remember(scope: string, messages: Message[], fields: RecordFields): Promise<void> {
    const turn = { scope, records: recordsForLastTurn(messages, fields, { keepSecrets }) };
    if (turn.records.length === 0) return;
    await (guard ? guard.store(turn) : storeTurn({ client: memory }, turn));
  }

  /** Cache a turn as the newest, dropping the oldest if there are too many. */
  function cacheTurn(key: string, turn: CachedTurn): void {
    cachedTurns.delete(key);
    cachedTurns.set(key, turn);
    if (cachedTurns.size > MAX_CACHED_TURNS) {
      const [oldestKey] = cachedTurns.keys();
      cachedTurns.delete(oldestKey as string);
    }
  }

  /** Prepare one call to the model, recalling unless an earlier step of its turn did so recently. */
  async function beginStep(params: CallParams): Promise<Step> {
    // Our options are taken out, since a gateway would pass them on, and with them the user's name.
    const { quoth = {}, ...providerOptions } = params.providerOptions ?? {};
    checkNames(quoth, TURN_SETTINGS);
    const { scope, budget, ...fields } = { ...defaults, ...(quoth as TurnSettings) };
    const scopes = checkScopeNames(scope);

    const { prompt } = params;
    const lastUserIndex = prompt.findLastIndex((message) => message.role === "user");
    const isFirstStep = !prompt.slice(lastUserIndex + 1).some(usesTools);

    const key = turnKey(scopes, fields.session, prompt.slice(0, lastUserIndex + 1));
    let turn = isFirstStep ? undefined : cachedTurns.get(key);
    if (!turn || performance.now() - turn.recalledAt > MAX_BLOCK_AGE_MS) {
      const block = await recall(params, scopes, budget).catch(handleError);
      const session = turn?.session ?? fields.session ?? randomUUID();
      turn = { block, session, recalledAt: performance.now() };
      cacheTurn(key, turn);
    }

    const recordFields = { source: "ai-sdk", ...fields, session: turn.session };
    return {
      params: { ...params, providerOptions, prompt: withMemoryBlock(prompt, lastUserIndex, turn.block) },
      storeReply: async (reply, finishReason) => {
        if (UNANSWERED_FINISH_REASONS.includes(finishReason.unified)) return;
        const earlierMessages = isFirstStep ? prompt.slice(0, lastUserIndex + 1) : [];
        const messages = [...earlierMessages, { role: "assistant", content: reply }];
        await remember(scopes[0], messages, recordFields).catch(handleError);
      },
    };
  }

  return {
    specificationVersion: "v3",

    async wrapGenerate({ model, params }) {
      const step = await beginStep(params);
      const result = await model.doGenerate(step.params);
      const reply = result.content.map((part) => (part.type === "text" ? part.text : "")).join("");
      await step.storeReply(reply, result.finishReason);
      return result;
    },

    async wrapStream({ model, params }) {
      const step = await beginStep(params);
      const result = await model.doStream(step.params);
      return { ...result, stream: result.stream.pipeThrough(storeReplyOnFinish(step)) };
    },
  };
}

/** Return the key under which a turn is cached, given its messages up to the user's latest. */
function turnKey(scopes: string[], session: string | undefined, messages: Prompt): string {
  const lastMessages = recentMessages(messages).slice(-MESSAGES_IN_TURN_KEY);
  const turn = JSON.stringify([scopes, session, lastMessages]);
  return createHash("sha256").update(turn).digest("base64");
}

/** Return a transform that passes text on as it comes, and holds back only the finish until the reply is durable. */
function storeReplyOnFinish(step: Step): TransformStream<StreamPart, StreamPart> {
  let reply = "";
  let failed = false;
  return new TransformStream({
    async transform(part, controller) {
      if (part.type === "text-delta") reply += part.delta;
      if (part.type === "error") failed = true;
      if (part.type === "finish" && !failed) {
        await step.storeReply(reply, part.finishReason).catch((error) => controller.enqueue({ type: "error", error }));
      }
      controller.enqueue(part);
    },
  });
}

/**
 * Return a copy of the prompt with the block at the start of the user's latest message.
 *
 * The earlier messages are unchanged, so a provider's cache of them still serves.
 */
function withMemoryBlock(prompt: Prompt, userIndex: number, block: string): Prompt {
  const message = prompt[userIndex];
  if (!block || message?.role !== "user") return prompt;
  return prompt.with(userIndex, { ...message, content: [{ type: "text", text: `${block}\n\n` }, ...message.content] });
}

function usesTools({ role, content }: Prompt[number]): boolean {
  return role === "tool" || (role === "assistant" && content.some((part) => part.type === "tool-call"));
}

/**
 * Return the scope setting as a list of names, or throw if it has none or an empty one.
 *
 * When a user's id is missing, their words must not go to some shared scope.
 */
function checkScopeNames(scope: TurnSettings["scope"]): [string, ...string[]] {
  const names = toArray(scope);
  if (!names.length || !names.every((name) => name && typeof name === "string")) {
    throw invalidRequest(
      "this call has no scope; give a name, or a list of names, to quothMiddleware or in providerOptions.quoth",
    );
  }
  return names as [string, ...string[]];
}
