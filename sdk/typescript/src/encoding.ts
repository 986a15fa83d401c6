// From the client's types to proto messages.

import { randomUUID } from "node:crypto";
import { types } from "node:util";
import { type DescEnum, toBinary } from "@bufbuild/protobuf";
import { build, checkNames, checkOptions, flag, isPlainObject, many, quoted, text, typeName } from "./arguments.js";
import { InvalidRequestError, invalid } from "./errors.js";
import { PermissionSchema } from "./gen/quoth/v1/admin_service_pb.js";
import { type RecallRequest, RecallRequestSchema } from "./gen/quoth/v1/memory_service_pb.js";
import { EffortSchema, OrderSchema } from "./gen/quoth/v1/recall_pb.js";
import * as pb from "./gen/quoth/v1/record_pb.js";
import type { Filter, OneOrMany, RecallOptions, WriteOptions } from "./options.js";
import type { Ack, MemoryRecord, Permission, Time } from "./types.js";

export const TEXT_CHARACTERS = 200_000;
const RECORD_BYTES = 1024 * 1024; // More than any valid record, so one that is too large cannot sink its batch.

const LABELS = ["speaker", "role", "source", "session", "kind"];
export const FILTER_OPTIONS = [...LABELS, "tag", "since", "until"];
export const WRITE_OPTIONS = ["wait", "replace", "restore"];
export const RECORD_FIELDS = [...LABELS, "tags", "time", "externalId", "importance", "metadata"];
const RECALL_OPTIONS = [
  "budget",
  "askedAt",
  "order",
  "effort",
  "explain",
  "reinforce",
  "minRevisions",
  "includeArchived",
  "follow",
];
// A record that was read back has these too, and may be written again as it is.
const READ_ONLY_FIELDS = [
  "recordId",
  "metadataJson",
  "speakerId",
  "originalSpeaker",
  "arrivedAt",
  "sequence",
  "pinned",
  "archived",
];

export interface Outgoing {
  message: pb.Record;
  bytes: number;
  /** The external id was made up here, so only the client's own resending can duplicate it. */
  freshId: boolean;
}

/** What to send, or a rejection if it cannot be sent faithfully. The server checks everything else. */
export function record(sent: MemoryRecord): Outgoing | Ack {
  try {
    return outgoing(sent);
  } catch (error) {
    if (!(error instanceof InvalidRequestError)) throw error;
    const externalId = typeof sent?.externalId === "string" ? sent.externalId : undefined;
    return { status: "REJECTED", externalId, indexed: false, revision: 0, error: error.message };
  }
}

function outgoing(sent: MemoryRecord): Outgoing {
  if (typeof sent !== "object" || sent === null) throw invalid(`expected a record, not ${typeName(sent)}`);
  checkNames(
    sent,
    "recordId" in sent ? ["text", ...RECORD_FIELDS, ...READ_ONLY_FIELDS] : ["text", ...RECORD_FIELDS],
    "field",
  );
  const freshId = (sent.externalId ?? "") === "";
  const message = build(pb.RecordSchema, {
    text: text(sent.text, "text"),
    speaker: sent.speaker,
    role: sent.role == null ? undefined : choice(pb.RoleSchema, "role", sent.role),
    session: sent.session,
    time: moment(sent.time, "time"),
    source: sent.source,
    externalId: freshId ? newId() : sent.externalId,
    kind: sent.kind,
    tags: many(sent.tags),
    importance: sent.importance,
    metadataJson: sent.metadata == null ? undefined : json(sent.metadata),
  });
  checkLength(message.text);
  const bytes = toBinary(pb.RecordSchema, message).length;
  if (bytes > RECORD_BYTES) throw invalid("the record's labels, tags or metadata are far past their limits");
  return { message, bytes, freshId };
}

/** The limit is in code points. */
function checkLength(value: string): void {
  if (value.length <= TEXT_CHARACTERS) return;
  let count = 0;
  for (const _ of value) count++;
  if (count > TEXT_CHARACTERS) {
    throw invalid(
      `text has ${count.toLocaleString("en")} characters; the limit is ${TEXT_CHARACTERS.toLocaleString("en")}`,
    );
  }
}

/** The time comes first, so that the database appends to its index of ids. */
export function newId(): string {
  return Date.now().toString(16).padStart(12, "0") + randomUUID().replaceAll("-", "").slice(-20);
}

function json(metadata: unknown): string {
  if (!isPlainObject(metadata)) throw invalid(`metadata must be a plain object, not ${typeName(metadata)}`);
  try {
    const written = JSON.stringify(metadata, faithful);
    return written === "{}" ? "" : written;
  } catch (error) {
    if (error instanceof InvalidRequestError) throw error;
    throw invalid(`metadata cannot be written as JSON: ${String((error as Error).message).split("\n")[0]}`);
  }
}

/** Refuses what JSON.stringify would turn into something else. An undefined property just counts as absent. */
function faithful(this: Record<string, unknown>, name: string): unknown {
  const value = this[text(name, "metadata")];
  if (typeof value === "string") return text(value, "metadata");
  if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (Array.isArray(value) || isPlainObject(value) || (value === undefined && !Array.isArray(this))) return value;
  const what = typeof value === "number" ? value : `of type ${typeName(value)}`;
  throw invalid(`metadata cannot be written as JSON: ${quoted(name)} is ${what}`);
}

export function writeFlags({ wait, replace, restore }: WriteOptions) {
  return { waitForIndex: flag(wait ?? true, "wait"), replace, restore };
}

export function filter(only: Filter): pb.Filter {
  return build(pb.FilterSchema, {
    since: moment(only.since, "since"),
    until: moment(only.until, "until"),
    speakers: alternatives(only.speaker, "speaker"),
    roles: alternatives(only.role, "role").map((role) => choice(pb.RoleSchema, "role", role)),
    sources: alternatives(only.source, "source"),
    sessions: alternatives(only.session, "session"),
    kinds: alternatives(only.kind, "kind"),
    tags: many(only.tag),
  });
}

/** The values of a filter. The wire would read an empty list as "any". */
export function alternatives<T>(given: OneOrMany<T> | undefined, field: string): T[] {
  const values = many(given);
  if (given != null && values.length === 0) {
    throw invalid(`${field} is an empty list, which nothing could match; give a value, or leave it out`);
  }
  return values;
}

export function recall(scopes: string[], query: string | undefined, options: RecallOptions): RecallRequest {
  checkOptions(options, ...FILTER_OPTIONS, ...RECALL_OPTIONS);
  return build(RecallRequestSchema, {
    scopes,
    query,
    budget: options.budget,
    askedAt: moment(options.askedAt ?? new Date(), "askedAt"),
    filter: FILTER_OPTIONS.some((name) => options[name as keyof Filter] != null) ? filter(options) : undefined,
    order: choice(OrderSchema, "order", options.order ?? (query == null ? "recent" : "relevance")),
    effort: choice(EffortSchema, "effort", options.effort ?? "fast"),
    explain: options.explain,
    passive: !flag(options.reinforce ?? true, "reinforce"),
    minRevisions: revisions(options.minRevisions ?? {}),
    includeArchived: options.includeArchived,
    follow: many(options.follow),
  });
}

function revisions(given: unknown): Record<string, bigint> {
  if (!isPlainObject(given) || !Object.values(given).every(Number.isSafeInteger)) {
    throw invalid("minRevisions must be a plain object of whole numbers by scope");
  }
  const entries = Object.entries(given as Record<string, number>);
  return Object.fromEntries(entries.map(([scope, revision]) => [text(scope, "minRevisions"), BigInt(revision)]));
}

export function rights(permissions: OneOrMany<Permission> | undefined, scopes: OneOrMany<string> | undefined) {
  return {
    permissions: some(permissions, "permissions").map((name) => choice(PermissionSchema, "a permission", name)),
    scopes: some(scopes, "scopes"),
  };
}

/** On the wire an empty list means "as much as the caller has", which is not what an empty list says. */
function some<T>(given: OneOrMany<T> | undefined, field: string): T[] {
  const values = many(given);
  if (given != null && values.length === 0) throw invalid(`${field} is empty; name at least one, or leave it out`);
  return values;
}

/** A Date is written in local time, since the offset decides which day "yesterday" means. The server checks text. */
export function moment(value: Time | undefined, field: string): string | undefined {
  if (value == null) return undefined;
  if (typeof value === "string") return text(value, field);
  if (!types.isDate(value)) throw invalid(`${field} must be a Date or RFC 3339 text, not ${typeName(value)}`);
  const minutes = -Math.round(value.getTimezoneOffset());
  const local = new Date(value.getTime() + minutes * 60_000);
  if (Number.isNaN(local.getTime())) throw invalid(`${field} is an invalid Date`);
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${local.toISOString().slice(0, -1)}${minutes < 0 ? "-" : "+"}${offset}`;
}

/** The number of the enum value whose name, without its prefix, is `name`. */
export function choice(schema: DescEnum, field: string, name: unknown): number {
  const values = schema.values.filter((value) => value.number !== 0);
  const found = values.find((value) => value.localName.toLowerCase() === name);
  if (found) return found.number;
  const known = values.map((value) => value.localName.toLowerCase()).join(", ");
  throw invalid(`${field} is ${quoted(name)}; it must be one of ${known}`);
}
