// Reads the message lists of chat APIs: what to send before the next turn, and what to store of the last.

import { toArray, typeName } from "./arguments.js";
import { MAX_TEXT_CHARACTERS } from "./convert/records.js";
import { invalidRequest } from "./errors.js";
import { maskKnownSecrets, maskValue } from "./secrets.js";
import type { OneOrMany } from "./types/common.js";
import type { MemoryRecord, RecordFields, Role } from "./types/records.js";

/** Roles by the names that chat APIs have for them. Any other name counts as a tool. */
const ROLES = new Map<string, Role>([
  ["user", "user"],
  ["human", "user"],
  ["HumanMessageChunk", "user"],
  ["assistant", "assistant"],
  ["ai", "assistant"],
  ["model", "assistant"],
  ["AIMessageChunk", "assistant"],
  ["system", "system"],
  ["developer", "system"],
]);
const TEXT_PART_TYPES = ["text", "input_text", "output_text"];
// The OpenAI Agents SDK gives "__fake_id__" to every Chat Completions reply.
const PLACEHOLDER_IDS = ["", "__fake_id__"];
// The server reads the last few messages, and a thousand characters from each end of one. It uses the rest only to avoid
// quoting what the model has already, so these bounds are loose: together they keep a request under a megabyte.
const MAX_SENT_MESSAGES = 1000; // The server takes no more.
const MAX_SENT_CHARACTERS = 200_000;
const MAX_CHARACTERS_PER_MESSAGE = 20_000;
const MAX_TRAILING_REPLIES = 4; // So that the replies in a long tool loop cannot crowd out the message that they answer.
// The server keeps both tags out of a block's inside. The notice or a heading must follow the opening tag, so that prose
// which merely mentions the two tags is left alone. Backslashes allow for a block inside JSON.
const MEMORY_TAG =
  /<memory trust=\\?"untrusted\\?">(?<opensBlock>(?:\s|\\[nr])*(?:Quotes from past records|## \d))?|<\/memory>/g;

/** A message of any chat API, with text or a list of parts in `content` or `parts`. A bare string is the user's. */
export type Message =
  | string
  | {
      role?: string | undefined;
      type?: string | undefined;
      content?: unknown;
      parts?: unknown;
      name?: string | null | undefined;
      id?: string | number | null | undefined;
    };

/** A message of the user's or the assistant's as plain text. */
export interface FlatMessage {
  role: "user" | "assistant";
  text: string;
}

/** A message with what else is needed to store it. Its text may be empty. */
interface ParsedMessage extends FlatMessage {
  name: string | undefined;
  id: string | undefined;
  startsTurn: boolean;
}

type MessagePart = { type?: string | null; text?: unknown; thought?: unknown } | null | undefined;

/**
 * Return as much of a conversation's end as `Scope.context` sends, oldest first.
 *
 * It has only the text of the user's and the assistant's messages. A huge one loses its middle.
 */
export function recentMessages(messages: OneOrMany<Message>): FlatMessage[] {
  const recent: FlatMessage[] = [];
  let characters = 0;
  let hasUserMessage = false;
  for (const message of flattenLatestFirst(messages)) {
    hasUserMessage ||= message.role === "user";
    if (!hasUserMessage && recent.length === MAX_TRAILING_REPLIES) continue;
    characters += message.text.length;
    if (characters > MAX_SENT_CHARACTERS || recent.length === MAX_SENT_MESSAGES) break;
    recent.push(message);
  }
  return recent.reverse();
}

/**
 * Return the user's latest messages and the replies to them, as records.
 *
 * The `speaker` in `fields` is the user's. The other fields go on every record. Tokens and private keys in the text,
 * the tags and the metadata are masked, unless `keepSecrets` is set.
 */
export function recordsForLastTurn(
  messages: OneOrMany<Message>,
  fields: RecordFields,
  { keepSecrets = false } = {},
): MemoryRecord[] {
  const parsed = parseMessages(messages);
  const turnStart = parsed.findLastIndex((message) => message.startsTurn);
  const turn = parsed.slice(Math.max(turnStart, 0)).filter((message) => message.text);

  return turn.flatMap(({ role, text, name, id }, index) => {
    // An application may count its messages from 1 in each session.
    const messageId = id && fields.session ? `${fields.session}:${id}` : id;
    const externalId = fields.externalId ? `${fields.externalId}:${index}` : messageId;
    const speaker = name || (role === "user" ? fields.speaker : undefined);
    const record = { ...fields, text, role, speaker, externalId };
    return splitLongRecord(keepSecrets ? record : maskRecord(record));
  });
}

function maskRecord(record: MemoryRecord): MemoryRecord {
  const { text, tags, metadata } = record;
  return { ...record, text: maskKnownSecrets(text), tags: maskValue(tags), metadata: maskValue(metadata) };
}

/**
 * Return the record, or several in a row if its text is past the limit.
 *
 * A blank piece would be refused, so it is left out.
 */
function splitLongRecord(record: MemoryRecord): MemoryRecord[] {
  if (record.text.length <= MAX_TEXT_CHARACTERS) return [record];

  const characters = [...record.text];
  const pieces: MemoryRecord[] = [];
  for (let index = 0; index * MAX_TEXT_CHARACTERS < characters.length; index++) {
    const start = index * MAX_TEXT_CHARACTERS;
    const text = characters.slice(start, start + MAX_TEXT_CHARACTERS).join("");
    const externalId = record.externalId && index > 0 ? `${record.externalId}+${index}` : record.externalId;
    if (text.trim()) pieces.push({ ...record, text, externalId });
  }
  return pieces;
}

/** Yield the user's and the assistant's messages that have text, reading each only when it is asked for. */
function* flattenLatestFirst(messages: OneOrMany<Message>): Generator<FlatMessage, void> {
  for (const item of toArray(messages).reverse()) {
    const message = toMessageObject(item);
    const role = roleOf(message);
    if (role !== "user" && role !== "assistant") continue;
    const text = joinTextParts(toParts(message.content || message.parts));
    if (text) yield { role, text: fitToSend(text) };
  }
}

/**
 * Return a text without the middle of a huge one, and without halves of surrogate pairs.
 *
 * The cut may leave such a half. One that came in the history must not fail every later turn either.
 */
function fitToSend(text: string): string {
  const half = MAX_CHARACTERS_PER_MESSAGE / 2;
  const ends = text.length > MAX_CHARACTERS_PER_MESSAGE ? `${text.slice(0, half)}\n${text.slice(-half)}` : text;
  return ends.replace(/\p{Surrogate}/gu, "?");
}

/** Return the user's and the assistant's messages, with those that start a turn marked. */
function parseMessages(messages: OneOrMany<Message>): ParsedMessage[] {
  let previousRole: Role = "assistant";

  return toArray(messages).flatMap((item) => {
    const message = toMessageObject(item);
    const role = roleOf(message);
    if (role === "system") return [];
    if (role === "tool") {
      previousRole = role;
      return [];
    }

    const parts = toParts(message.content || message.parts);
    const otherPartTypes = parts.filter((part) => !isTextPart(part)).map((part) => part?.type);
    const text = joinTextParts(parts);

    let startsTurn = false;
    if (role === "assistant") {
      previousRole = text ? "assistant" : "tool";
    } else if (otherPartTypes.includes("tool_result")) {
      // Anthropic's API carries a tool's result in a message of the user's.
      previousRole = "tool";
    } else if (text || (otherPartTypes.length > 0 && previousRole === "assistant")) {
      // A picture without text starts a turn too, unless a tool took the picture.
      startsTurn = previousRole !== "user";
      previousRole = "user";
    }

    const id = String(message.id ?? "");
    return {
      role,
      text,
      name: message.name ?? undefined,
      id: PLACEHOLDER_IDS.includes(id) ? undefined : id,
      startsTurn,
    };
  });
}

/** Return a message as an object, with bare text as the user's. */
function toMessageObject(message: Message): Exclude<Message, string> {
  return typeof message === "string" ? { role: "user", content: message } : message;
}

function roleOf(message: Exclude<Message, string>): Role {
  const name = message?.role || message?.type;
  if (!name) throw invalidRequest(`a message needs a "role" and its "content"; this ${typeName(message)} has no role`);
  return ROLES.get(name) ?? "tool";
}

/** Return a message's content as a list of parts. */
function toParts(content: unknown): MessagePart[] {
  const parts = content == null || typeof content === "string" ? [content] : content;
  if (!Array.isArray(parts)) {
    throw invalidRequest(`the "content" of a message must be text or a list of parts, not ${typeName(content)}`);
  }
  return parts.map((part) => (typeof part === "string" ? { text: part } : part));
}

function isTextPart(part: MessagePart): boolean {
  return TEXT_PART_TYPES.includes(part?.type ?? "text");
}

/** Return the text of a message's parts without memory blocks, or "" if that is blank. */
function joinTextParts(parts: MessagePart[]): string {
  const texts = parts.map(textOfPart).filter(Boolean);
  const text = stripMemoryBlocks(texts.join("\n"));
  return text.trim() ? text : "";
}

/** Return a part's text, or "" if the part is a model's reasoning or is not text. */
function textOfPart(part: MessagePart): string {
  if (!isTextPart(part) || part?.thought) return "";
  const text = part?.text ?? "";
  if (typeof text !== "string") {
    throw invalidRequest(`the "text" of a part of a message must be text, not ${typeName(text)}`);
  }
  return text;
}

/** Return the text without its complete memory blocks. Text that has none is unchanged. */
function stripMemoryBlocks(text: string): string {
  const pieces: string[] = [];
  let position = 0;
  let blockStart: number | undefined;
  for (const tag of text.matchAll(MEMORY_TAG)) {
    if (tag[0] === "</memory>" && blockStart !== undefined) {
      pieces.push(text.slice(position, blockStart));
      position = tag.index + tag[0].length;
    }
    blockStart = tag.groups?.opensBlock ? tag.index : undefined;
  }

  if (pieces.length === 0) return text;
  return [...pieces, text.slice(position)]
    .map((piece) => piece.trim())
    .filter(Boolean)
    .join("\n");
}
