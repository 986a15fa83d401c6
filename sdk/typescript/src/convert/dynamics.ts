// Conversions of inspections, consolidations, feedback and tunings to and from proto messages.

import { checkString, toArray } from "../arguments.js";
import { invalidRequest } from "../errors.js";
import * as pb from "../gen/quoth/v1/dynamics_service_pb.js";
import type {
  Consolidation,
  Feedback,
  Inspection,
  KeptFor,
  Link,
  Records,
  Strength,
  Tuning,
} from "../types/dynamics.js";
import { decodeFact } from "./facts.js";
import { decodeSummary } from "./recall.js";
import { decodeStoredRecord } from "./records.js";
import { decodeEnum, decodeOptionalTime, requireField } from "./values.js";

/** Return the ids of some records, each id once, since a pack may quote a record twice. */
export function encodeRecordIds(records: Records | undefined, field: string): string[] {
  const ids = toArray(records).map((record) => {
    const id = typeof record === "string" ? record : record?.recordId;
    if (typeof id !== "string") throw invalidRequest(`each of ${field} must be a record's id, or have a recordId`);
    return checkString(id, `each of ${field}`);
  });
  return [...new Set(ids)];
}

/** Decode the inspection of a record. */
export function decodeInspection(message: pb.InspectResponse): Inspection {
  return {
    record: decodeStoredRecord(requireField(message.record, "record")),
    strength: decodeStrength(requireField(message.strength, "strength")),
    importance: message.importance,
    importanceFrom: message.importanceFrom,
    keptFor: message.keptFor as KeptFor[],
    links: message.links.map(decodeLink),
    facts: message.facts.map(decodeFact),
    summary: message.summary && decodeSummary(message.summary),
    feedback: message.feedback.map(decodeFeedback),
  };
}

/** Decode how well a record or a fact is remembered. */
export function decodeStrength(message: pb.Strength): Strength {
  return {
    uses: Number(message.uses),
    lastUsedAt: decodeOptionalTime(message.lastUsedAt),
    activation: message.activation,
    retention: message.retention,
    stabilityDays: message.stabilityDays,
    fadesAt: new Date(message.fadesAt),
    curve: message.curve.map(({ time, retention }) => ({ time: new Date(time), retention })),
  };
}

function decodeLink({ recordId, text, strength, similar, sharedName, usedTogether }: pb.Link): Link {
  return { recordId, text, strength, similar, sharedName, usedTogether };
}

function decodeFeedback({ query, verdict, givenAt }: pb.Feedback): Feedback {
  return { query, verdict: decodeEnum(pb.VerdictSchema, verdict), givenAt: new Date(givenAt) };
}

/** Decode the result of a consolidation. */
export function decodeConsolidation(message: pb.ConsolidateResponse): Consolidation {
  return {
    records: Number(message.records),
    written: Number(message.written),
    summaries: message.summaries.map(decodeSummary),
    remaining: Number(message.remaining),
    revision: Number(message.revision),
  };
}

/** Decode the result of tuning. */
export function decodeTuning(message: pb.TuneResponse): Tuning {
  return {
    outcome: decodeEnum(pb.TuneOutcomeSchema, message.outcome),
    explanation: message.explanation,
    questions: Number(message.questions),
    currentHits: message.currentHits,
    rivalHits: message.rivalHits,
    pValue: message.pValue,
  };
}
