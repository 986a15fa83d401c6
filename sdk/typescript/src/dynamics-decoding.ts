// From the proto's inspections, consolidations and tunings to the client's.

import { present, storedRecord, summary } from "./decoding.js";
import type * as types from "./dynamics-types.js";
import { nameOf } from "./enums.js";
import { fact } from "./fact-decoding.js";
import * as pb from "./gen/quoth/v1/dynamics_service_pb.js";

export function inspection(m: pb.InspectResponse): types.Inspection {
  return {
    record: storedRecord(present(m.record, "record")),
    strength: strength(present(m.strength, "strength")),
    importance: m.importance,
    importanceFrom: m.importanceFrom,
    keptFor: m.keptFor as types.KeptFor[],
    links: m.links.map(link),
    facts: m.facts.map(fact),
    summary: m.summary && summary(m.summary),
    feedback: m.feedback.map(feedback),
  };
}

export function strength(m: pb.Strength): types.Strength {
  return {
    uses: Number(m.uses),
    lastUsedAt: m.lastUsedAt ? new Date(m.lastUsedAt) : undefined,
    activation: m.activation,
    retention: m.retention,
    stabilityDays: m.stabilityDays,
    fadesAt: new Date(m.fadesAt),
    curve: m.curve.map(({ time, retention }) => ({ time: new Date(time), retention })),
  };
}

function link({ recordId, text, strength, similar, sharedName, usedTogether }: pb.Link): types.Link {
  return { recordId, text, strength, similar, sharedName, usedTogether };
}

function feedback({ query, verdict, givenAt }: pb.Feedback): types.Feedback {
  return { query, verdict: nameOf(pb.VerdictSchema, verdict), givenAt: new Date(givenAt) };
}

export function consolidation(m: pb.ConsolidateResponse): types.Consolidation {
  return {
    records: Number(m.records),
    written: Number(m.written),
    summaries: m.summaries.map(summary),
    remaining: Number(m.remaining),
    revision: Number(m.revision),
  };
}

export function tuning(m: pb.TuneResponse): types.Tuning {
  return {
    outcome: nameOf(pb.TuneOutcomeSchema, m.outcome),
    explanation: m.explanation,
    questions: Number(m.questions),
    currentHits: m.currentHits,
    rivalHits: m.rivalHits,
    pValue: m.pValue,
  };
}
