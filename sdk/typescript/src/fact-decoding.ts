// From the proto's facts, claims and calculations to the client's.

import { nameOf } from "./enums.js";
import type * as facts from "./facts.js";
import * as pb from "./gen/quoth/v1/knowledge_pb.js";
import * as servicePb from "./gen/quoth/v1/knowledge_service_pb.js";

/** What a fact and a claim have in common. */
function shared(m: pb.Fact | pb.Claim) {
  return {
    subject: m.subject,
    predicate: m.predicate,
    value: m.value,
    kind: nameOf<facts.FactKind>(pb.FactKindSchema, m.kind),
    validTo: m.validTo || undefined,
    due: m.due || undefined,
    authority: nameOf<facts.Authority>(pb.AuthoritySchema, m.authority),
    confidence: m.confidence,
  };
}

export function fact(m: pb.Fact): facts.Fact {
  return {
    id: m.id,
    scope: m.scope,
    ...shared(m),
    validFrom: m.validFrom,
    precision: nameOf(pb.PrecisionSchema, m.precision),
    sources: m.sources,
    endedBy: m.endedBy,
    status: nameOf(pb.FactStatusSchema, m.status),
    contested: m.contested,
    entities: m.entities,
    topics: m.topics,
    tags: m.tags,
    recordedAt: m.recordedAt,
  };
}

export function claim(m: pb.Claim): facts.Claim {
  return {
    id: m.id || undefined,
    action: nameOf(pb.ClaimActionSchema, m.action),
    origin: nameOf(pb.ClaimOriginSchema, m.origin),
    ...shared(m),
    validFrom: m.validFrom || undefined,
    precision: m.precision ? nameOf<facts.Precision>(pb.PrecisionSchema, m.precision) : undefined,
    recordedAt: m.recordedAt || undefined,
    recordId: m.recordId || undefined,
    speaker: m.speaker || undefined,
    quote: m.quote || undefined,
    start: m.start,
    end: m.end,
    targetId: m.targetId || undefined,
  };
}

export function profile(m: servicePb.GetProfileResponse): facts.Profile {
  const summary = m.summary.map(({ text, factIds }) => ({ text, factIds }));
  return { entity: m.entity, prompt: m.prompt, facts: m.facts.map(fact), omitted: m.omitted, summary };
}

export function mention({ text, firstDay, lastDay, precision }: pb.DateMention | pb.Event): facts.DateMention {
  return { text, firstDay, lastDay, precision: nameOf(pb.PrecisionSchema, precision) };
}

export function event(m: pb.Event): facts.TimelineEvent {
  return { ...mention(m), scope: m.scope, recordId: m.recordId, speaker: m.speaker || undefined };
}

function operand(m: pb.Operand): facts.Operand {
  return {
    recordId: m.recordId || undefined,
    quote: m.quote || undefined,
    factId: m.factId || undefined,
    second: m.second,
    value: m.value || undefined,
  };
}

export function calculation(m: pb.Calculation): facts.Calculation {
  return {
    operation: nameOf(pb.OperationSchema, m.operation),
    operands: m.operands.map(operand),
    result: m.result || undefined,
    number: m.number ? Number(m.number) : undefined,
    decimal: m.number || undefined,
    unit: m.unit || undefined,
    items: m.items,
    unclear: m.unclear || undefined,
  };
}

export function predicate({ name, oneValued, kind, topic }: servicePb.Predicate): facts.Predicate {
  return { name, oneValued, kind: nameOf(pb.FactKindSchema, kind), topic: topic || undefined };
}

export function modelCall(m: servicePb.ModelCall): facts.ModelCall {
  return {
    id: m.id,
    role: m.role as facts.ModelRole,
    model: m.model,
    state: nameOf(servicePb.ModelCallStateSchema, m.state),
    promptTokens: Number(m.promptTokens),
    completionTokens: Number(m.completionTokens),
    startedAt: new Date(m.startedAt),
    jobId: m.jobId || undefined,
  };
}
