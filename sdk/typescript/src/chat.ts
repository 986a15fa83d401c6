// Reading the message lists of chat APIs: what to recall for the next turn, and what to store of the last.

import { many, typeName } from "./arguments.js";
import { TEXT_CHARACTERS } from "./encoding.js";
import { invalid } from "./errors.js";
import type { OneOrMany, RecordFields } from "./options.js";
import type { MemoryRecord, Role } from "./types.js";

/** It has text or a list of parts in `content` or `parts`. Bare text is the user's. */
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

interface Said {
  role: "user" | "assistant";
  text: string;
  name: string | undefined;
  id: string | undefined;
  /** A turn begins with it. */
  opens: boolean;
}

type Part = { type?: string | null; text?: unknown; thought?: unknown } | null | undefined;

const ROLES = new Map<string, Role>([
  ...["user", "human", "HumanMessageChunk"].map((kind) => [kind, "user"] as const),
  ...["assistant", "ai", "model", "AIMessageChunk"].map((kind) => [kind, "assistant"] as const),
  ...["system", "developer"].map((kind) => [kind, "system"] as const),
]);
const TEXT_PARTS = ["text", "input_text", "output_text"];
const NO_IDS = ["", "__fake_id__"]; // The OpenAI Agents SDK gives the last to every Chat Completions reply.
const QUERY_CHARACTERS = 2000; // The embedder reads no more than this.
const FOLLOW_UP_WORDS = 4;
// A block's inside is escaped and so holds no "<". Backslashes allow for a block inside JSON.
const BLOCK = /<memory trust=\\?"untrusted\\?">(?:\s|\\n)*(?:Quotes from past records|## \d)[^<]*<\/memory>/;

/** The text without its complete memory blocks; unchanged if it has none. */
export function stripBlocks(text: string): string {
  const pieces = text.split(BLOCK);
  return pieces.length === 1 ? text : pieces.flatMap((piece) => piece.trim() || []).join("\n");
}

/** The user's latest words. A follow-up as short as "and her sister?" gets their message before it too. */
export function query(messages: OneOrMany<Message>): string {
  const asked = spoken(messages).flatMap((said) => (said.role === "user" && said.text.trim()) || []);
  const last = asked.at(-1) ?? "";
  const short = last.split(/\s+/).length <= FOLLOW_UP_WORDS && Buffer.byteLength(last) < 40;
  const characters = [...asked.slice(short ? -2 : -1).join("\n")];
  // The question comes before or after what was pasted.
  const cut = characters.length - QUERY_CHARACTERS;
  if (cut > 0) characters.splice(QUERY_CHARACTERS / 2, cut, "\n");
  return characters.join("");
}

/** The user's latest messages and the replies to them. `speaker` is the user's; the other fields go on each record. */
export function lastTurn(messages: OneOrMany<Message>, fields: RecordFields): MemoryRecord[] {
  const all = spoken(messages);
  const opening = all.findLastIndex((said) => said.opens);
  const turn = all.slice(Math.max(opening, 0)).filter((said) => said.text);
  return turn.flatMap(({ role, text, name, id }, count) => {
    const own = id && fields.session ? `${fields.session}:${id}` : id; // An application may count from 1 in each chat.
    const externalId = fields.externalId ? `${fields.externalId}:${count}` : own;
    const speaker = name || (role === "user" ? fields.speaker : undefined);
    return pieces({ ...fields, text, role, speaker, externalId });
  });
}

/** The record, or several in a row if its text is past the limit. A blank one would be refused, and is left out. */
function pieces(record: MemoryRecord): MemoryRecord[] {
  if (record.text.length <= TEXT_CHARACTERS) return [record];
  const characters = [...record.text];
  return Array.from({ length: Math.ceil(characters.length / TEXT_CHARACTERS) }, (_, n) => ({
    ...record,
    text: characters.slice(n * TEXT_CHARACTERS, (n + 1) * TEXT_CHARACTERS).join(""),
    externalId: record.externalId && n ? `${record.externalId}+${n}` : record.externalId,
  })).filter((piece) => piece.text.trim());
}

function spoken(messages: OneOrMany<Message>): Said[] {
  let before: Role = "assistant";
  return many(messages).flatMap((given) => {
    const message = typeof given === "string" ? { role: "user", content: given } : given;
    const kind = message?.role || message?.type;
    if (!kind) throw invalid(`a message needs a "role" and its "content"; this ${typeName(message)} has no role`);
    const role = ROLES.get(kind) ?? "tool";
    if (role !== "user" && role !== "assistant") {
      if (role !== "system") before = role;
      return [];
    }
    const parts = partsOf(message.content || message.parts);
    const others = parts.flatMap((part) => (isText(part) ? [] : part?.type));
    const whole = stripBlocks(parts.flatMap((part) => textOf(part) || []).join("\n"));
    const text = whole.trim() && whole;
    let opens = false;
    if (role === "assistant") {
      before = text ? role : "tool";
    } else if (others.includes("tool_result")) {
      before = "tool"; // Anthropic's API carries a tool's result in a message of the user's.
    } else if (text || (others.length && before === "assistant")) {
      opens = before !== role; // A bare picture is a turn, unless a tool took it.
      before = role;
    }
    const id = String(message.id ?? "");
    return { role, text, name: message.name ?? undefined, id: NO_IDS.includes(id) ? undefined : id, opens };
  });
}

function partsOf(content: unknown): Part[] {
  const parts = content == null || typeof content === "string" ? [content] : content;
  if (!Array.isArray(parts)) {
    throw invalid(`the "content" of a message must be text or a list of parts, not ${typeName(content)}`);
  }
  return parts.map((part) => (typeof part === "string" ? { text: part } : part));
}

function isText(part: Part): boolean {
  return TEXT_PARTS.includes(part?.type ?? "text");
}

function textOf(part: Part): string {
  const text = (isText(part) && !part?.thought ? part?.text : undefined) ?? "";
  if (typeof text !== "string") throw invalid(`the "text" of a part of a message must be text, not ${typeName(text)}`);
  return text;
}
