// From the client's filters, assertions and operands to proto messages.

import { build, checkNames, isPlainObject, many } from "./arguments.js";
import { alternatives, choice, moment, newId } from "./encoding.js";
import { invalid } from "./errors.js";
import type { ChatMessage, Fact, Operand } from "./facts.js";
import * as pb from "./gen/quoth/v1/knowledge_pb.js";
import * as servicePb from "./gen/quoth/v1/knowledge_service_pb.js";
import type { CorrectFactOptions, FactFilter, FactTimes } from "./options.js";
import type { MemoryRecord } from "./types.js";

export const TIME_OPTIONS = ["validAt", "knownAt"];
export const FILTER_OPTIONS = [
  ...TIME_OPTIONS,
  "allTime",
  "subject",
  "entity",
  "predicate",
  "kind",
  "status",
  "topic",
  "tag",
];
export const WORDING_OPTIONS = ["validFrom", "validTo", "due"];

export function times({ validAt, knownAt }: FactTimes) {
  return { validAt: moment(validAt, "validAt"), knownAt: moment(knownAt, "knownAt") };
}

export function filter(only: FactFilter): servicePb.FactFilter {
  return build(servicePb.FactFilterSchema, {
    ...times(only),
    allTime: only.allTime,
    subjects: alternatives(only.subject, "subject"),
    entities: alternatives(only.entity, "entity"),
    predicates: alternatives(only.predicate, "predicate"),
    kinds: alternatives(only.kind, "kind").map((kind) => choice(pb.FactKindSchema, "kind", kind)),
    statuses: alternatives(only.status, "status").map((status) => choice(pb.FactStatusSchema, "status", status)),
    topics: alternatives(only.topic, "topic"),
    tags: many(only.tag),
  });
}

/** The request id is made here, before the first attempt, so that resending after an outage adds nothing. */
export function wording({ value, validFrom, validTo, due }: CorrectFactOptions) {
  return {
    value,
    validFrom: moment(validFrom, "validFrom"),
    validTo: moment(validTo, "validTo"),
    due,
    requestId: newId(),
  };
}

export function operand(one: Operand | Fact, second: boolean): pb.Operand {
  if (isPlainObject(one) && "id" in one && "predicate" in one) {
    return build(pb.OperandSchema, { factId: one.id as string, second });
  }
  checkNames(one, ["recordId", "quote", "factId", "second", "value"], "operand field");
  const given = one as Operand;
  const cited = given.factId ? { factId: given.factId } : { recordId: given.recordId, quote: given.quote };
  return build(pb.OperandSchema, { ...cited, second: second || given.second });
}

export function asRecord(message: MemoryRecord | ChatMessage | string): MemoryRecord {
  if (typeof message === "string") return { text: message };
  if (typeof message !== "object" || message === null || "text" in message) return message;
  const { content, role, name } = message;
  if (typeof content !== "string") throw invalid('a message needs its text in "content", or a record in "text"');
  return { text: content, speaker: name, role: role === "developer" ? "system" : role };
}
