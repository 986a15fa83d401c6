// Conversions of facts, claims, entities and calculations to and from proto messages.

import { buildMessage, checkNames, isPlainObject, toArray } from "../arguments.js";
import * as knowledgePb from "../gen/quoth/v1/knowledge_pb.js";
import * as knowledgeServicePb from "../gen/quoth/v1/knowledge_service_pb.js";
import type {
  Authority,
  Calculation,
  Claim,
  Conflict,
  CorrectFactOptions,
  DateMention,
  Entity,
  Fact,
  FactFilter,
  FactHistory,
  FactKind,
  FactTimes,
  ModelCall,
  ModelRole,
  Neighbourhood,
  Operand,
  Precision,
  Predicate,
  Profile,
  TimelineEvent,
} from "../types/facts.js";
import { decodeEnum, encodeEnum, encodeFilterValues, encodeTime, newId, requireField } from "./values.js";

export const FACT_TIME_OPTIONS = ["validAt", "knownAt"];

export const FACT_FILTER_OPTIONS = [
  ...FACT_TIME_OPTIONS,
  "allTime",
  "subject",
  "entity",
  "predicate",
  "kind",
  "status",
  "topic",
  "tag",
  "possiblyOutOfDate",
];

export const FACT_DATE_OPTIONS = ["validFrom", "validTo", "due"];

/** Encode the two times at which facts are read. */
export function encodeFactTimes({ validAt, knownAt }: FactTimes) {
  return { validAt: encodeTime(validAt, "validAt"), knownAt: encodeTime(knownAt, "knownAt") };
}

/** Encode the filter options of a read of facts. */
export function encodeFactFilter(filter: FactFilter): knowledgeServicePb.FactFilter {
  return buildMessage(knowledgeServicePb.FactFilterSchema, {
    ...encodeFactTimes(filter),
    allTime: filter.allTime,
    subjects: encodeFilterValues(filter.subject, "subject"),
    entities: encodeFilterValues(filter.entity, "entity"),
    predicates: encodeFilterValues(filter.predicate, "predicate"),
    kinds: encodeFilterValues(filter.kind, "kind").map((kind) => encodeEnum(knowledgePb.FactKindSchema, "kind", kind)),
    statuses: encodeFilterValues(filter.status, "status").map((status) =>
      encodeEnum(knowledgePb.FactStatusSchema, "status", status),
    ),
    topics: encodeFilterValues(filter.topic, "topic"),
    tags: toArray(filter.tag),
    possiblyOutOfDate: filter.possiblyOutOfDate,
  });
}

/**
 * Encode the value and the dates of an assertion or a correction, with a new request id.
 *
 * The request id is made here, before the first attempt, so that resending after an outage adds nothing.
 */
export function encodeFactValue({ value, validFrom, validTo, due }: CorrectFactOptions) {
  return {
    value,
    validFrom: encodeTime(validFrom, "validFrom"),
    validTo: encodeTime(validTo, "validTo"),
    due,
    requestId: newId(),
  };
}

/** Encode an operand of a calculation, which may be a whole fact. `second` puts it in the second set. */
export function encodeOperand(operandOrFact: Operand | Fact, { second }: { second: boolean }): knowledgePb.Operand {
  if (isPlainObject(operandOrFact) && "id" in operandOrFact && "predicate" in operandOrFact) {
    return buildMessage(knowledgePb.OperandSchema, { factId: operandOrFact.id as string, second });
  }

  checkNames(operandOrFact, ["recordId", "quote", "factId", "second", "value"], "operand field");
  const operand = operandOrFact as Operand;
  const citation = operand.factId ? { factId: operand.factId } : { recordId: operand.recordId, quote: operand.quote };
  return buildMessage(knowledgePb.OperandSchema, { ...citation, second: second || operand.second });
}

/** Decode the fields that a fact and a claim have in common. */
function decodeStatementFields(message: knowledgePb.Fact | knowledgePb.Claim) {
  return {
    subject: message.subject,
    predicate: message.predicate,
    value: message.value,
    kind: decodeEnum<FactKind>(knowledgePb.FactKindSchema, message.kind),
    validTo: message.validTo || undefined,
    due: message.due || undefined,
    authority: decodeEnum<Authority>(knowledgePb.AuthoritySchema, message.authority),
    confidence: message.confidence,
  };
}

/** Decode a fact. */
export function decodeFact(message: knowledgePb.Fact): Fact {
  return {
    id: message.id,
    scope: message.scope,
    ...decodeStatementFields(message),
    validFrom: message.validFrom,
    precision: decodeEnum(knowledgePb.PrecisionSchema, message.precision),
    sources: message.sources,
    endedBy: message.endedBy,
    status: decodeEnum(knowledgePb.FactStatusSchema, message.status),
    contested: message.contested,
    entities: message.entities,
    topics: message.topics,
    tags: message.tags,
    recordedAt: message.recordedAt,
    lastStatedAt: message.lastStatedAt || undefined,
    possiblyOutOfDate: message.possiblyOutOfDate,
    laterWords: message.laterWords.map(({ recordId, text, time }) => ({ recordId, text, time })),
  };
}

/** Decode a claim. */
export function decodeClaim(message: knowledgePb.Claim): Claim {
  return {
    id: message.id || undefined,
    action: decodeEnum(knowledgePb.ClaimActionSchema, message.action),
    origin: decodeEnum(knowledgePb.ClaimOriginSchema, message.origin),
    ...decodeStatementFields(message),
    validFrom: message.validFrom || undefined,
    precision: message.precision ? decodeEnum<Precision>(knowledgePb.PrecisionSchema, message.precision) : undefined,
    recordedAt: message.recordedAt || undefined,
    recordId: message.recordId || undefined,
    speaker: message.speaker || undefined,
    quote: message.quote || undefined,
    start: message.start,
    end: message.end,
    targetId: message.targetId || undefined,
  };
}

/** Decode a fact's history. */
export function decodeFactHistory(message: knowledgeServicePb.GetFactHistoryResponse): FactHistory {
  return { facts: message.facts.map(decodeFact), claims: message.claims.map(decodeClaim) };
}

/** Decode a contested fact and the claims against it. */
export function decodeConflict(message: knowledgeServicePb.Conflict): Conflict {
  return { fact: decodeFact(requireField(message.fact, "fact")), rivals: message.rivals.map(decodeClaim) };
}

/** Decode an entity and its count of facts. */
export function decodeEntity({ name, factCount }: knowledgeServicePb.Entity): Entity {
  return { name, factCount: Number(factCount) };
}

/** Decode an entity's neighbours. */
export function decodeNeighbourhood(message: knowledgeServicePb.GetNeighboursResponse): Neighbourhood {
  const neighbours = message.neighbours.map(({ name, facts }) => ({ name, facts: facts.map(decodeFact) }));
  return { entity: message.entity, neighbours, more: message.more };
}

/** Decode an entity's profile. */
export function decodeProfile(message: knowledgeServicePb.GetProfileResponse): Profile {
  const summary = message.summary.map(({ text, factIds }) => ({ text, factIds }));
  return {
    entity: message.entity,
    prompt: message.prompt,
    facts: message.facts.map(decodeFact),
    omitted: message.omitted,
    summary,
  };
}

/** Decode a date phrase and the days that it names. */
export function decodeDateMention({
  text,
  firstDay,
  lastDay,
  precision,
}: knowledgePb.DateMention | knowledgePb.Event): DateMention {
  return { text, firstDay, lastDay, precision: decodeEnum(knowledgePb.PrecisionSchema, precision) };
}

/** Decode a line of a timeline. */
export function decodeTimelineEvent(message: knowledgePb.Event): TimelineEvent {
  return {
    ...decodeDateMention(message),
    scope: message.scope,
    recordId: message.recordId,
    speaker: message.speaker || undefined,
  };
}

function decodeOperand(message: knowledgePb.Operand): Operand {
  return {
    recordId: message.recordId || undefined,
    quote: message.quote || undefined,
    factId: message.factId || undefined,
    second: message.second,
    value: message.value || undefined,
  };
}

/** Decode a calculation and its operands. */
export function decodeCalculation(message: knowledgePb.Calculation): Calculation {
  return {
    operation: decodeEnum(knowledgePb.OperationSchema, message.operation),
    operands: message.operands.map(decodeOperand),
    result: message.result || undefined,
    number: message.number ? Number(message.number) : undefined,
    decimal: message.number || undefined,
    unit: message.unit || undefined,
    items: message.items,
    unclear: message.unclear || undefined,
  };
}

/** Decode a predicate. */
export function decodePredicate({ name, oneValued, kind, topic }: knowledgeServicePb.Predicate): Predicate {
  return { name, oneValued, kind: decodeEnum(knowledgePb.FactKindSchema, kind), topic: topic || undefined };
}

/** Decode the log entry of a call to a language model. */
export function decodeModelCall(message: knowledgeServicePb.ModelCall): ModelCall {
  return {
    id: message.id,
    role: message.role as ModelRole,
    model: message.model,
    state: decodeEnum(knowledgeServicePb.ModelCallStateSchema, message.state),
    promptTokens: Number(message.promptTokens),
    completionTokens: Number(message.completionTokens),
    startedAt: new Date(message.startedAt),
    jobId: message.jobId || undefined,
  };
}
