// From proto messages to the client's types.

import { inspect } from "node:util";
import { nameOf } from "./enums.js";
import { QuothError } from "./errors.js";
import { calculation, event, fact, mention } from "./fact-decoding.js";
import * as adminPb from "./gen/quoth/v1/admin_service_pb.js";
import * as jobPb from "./gen/quoth/v1/job_service_pb.js";
import * as memoryPb from "./gen/quoth/v1/memory_service_pb.js";
import * as recallPb from "./gen/quoth/v1/recall_pb.js";
import * as recordPb from "./gen/quoth/v1/record_pb.js";
import type * as types from "./types.js";

function role(number: number): types.Role | undefined {
  return number ? nameOf<types.Role>(recordPb.RoleSchema, number) : undefined;
}

export function present<T>(part: T | undefined, what: string): T {
  if (part === undefined) throw new QuothError(`the server's answer has no ${what}; check that it is a Quoth server`);
  return part;
}

export function ack(m: recordPb.Ack, freshId: boolean): types.Ack {
  const resent = freshId && m.status === recordPb.AckStatus.DUPLICATE;
  return {
    status: resent ? "STORED" : (nameOf(recordPb.AckStatusSchema, m.status).toUpperCase() as types.AckStatus),
    recordId: m.recordId || undefined,
    externalId: m.externalId || undefined,
    indexState: m.indexState
      ? nameOf<"pending" | "done" | "failed">(recordPb.IndexStateSchema, m.indexState)
      : undefined,
    indexed: m.indexState === recordPb.IndexState.DONE,
    revision: Number(m.revision),
    error: m.error || undefined,
    jobId: m.jobId || undefined,
  };
}

/** What a record and a quote from it have in common. */
function shared(m: recordPb.Record | recallPb.Evidence) {
  return {
    text: m.text,
    speaker: m.speaker || undefined,
    role: role(m.role),
    session: m.session || undefined,
    time: m.time,
    source: m.source || undefined,
    externalId: m.externalId || undefined,
    kind: m.kind || undefined,
    tags: m.tags,
    metadata: JSON.parse(m.metadataJson || "{}") as types.Metadata,
  };
}

export function record(m: recordPb.Record) {
  return { ...shared(m), importance: m.importance };
}

export function storedRecord(m: recordPb.StoredRecord): types.StoredRecord {
  const written = present(m.record, "record");
  return {
    ...record(written),
    metadataJson: written.metadataJson || "{}",
    recordId: m.recordId,
    speakerId: m.speakerId || undefined,
    originalSpeaker: m.originalSpeaker || undefined,
    arrivedAt: new Date(m.arrivedAt),
    sequence: Number(m.sequence),
    pinned: m.pinned,
    archived: m.archived,
  };
}

export function evidence(m: recallPb.Evidence): types.Evidence {
  return {
    ...shared(m),
    start: m.start,
    end: m.end,
    scope: m.scope,
    recordId: m.recordId,
    speakerId: m.speakerId || undefined,
    score: m.score,
    signals: m.signals.map(({ name, value, contribution }) => ({ name, value, contribution })),
    dates: m.dates.map(mention),
    superseded: m.superseded,
    supersededBy: m.supersededBy || undefined,
    archived: m.archived,
    stale: m.stale,
  };
}

export function reading(m: recallPb.Reading): types.Reading {
  return {
    terms: m.terms,
    speakers: m.speakers,
    firstDay: m.firstDay || undefined,
    lastDay: m.lastDay || undefined,
    intents: m.intents.map((intent) => nameOf<types.Intent>(recallPb.IntentSchema, intent)),
  };
}

export function pack(m: recallPb.Pack, items: types.Evidence[], read: types.Reading): types.Pack {
  return {
    prompt: m.prompt,
    evidence: items,
    weak: m.weak,
    revisions: Object.fromEntries(Object.entries(m.revisions).map(([name, revision]) => [name, Number(revision)])),
    tokens: m.tokens,
    reading: read,
    trace: Object.fromEntries(m.trace.map((timing) => [timing.stage, timing.milliseconds])),
    unindexed: Number(m.unindexed),
    draft: m.draft,
    facts: m.facts.map(fact),
    timeline: m.timeline.map(event),
    calculations: m.calculations.map(calculation),
    summaries: m.summaries.map(summary),
    fates: m.fates.map(fate),
  };
}

export function summary(m: recallPb.Summary): types.Summary {
  return {
    id: m.id,
    scope: m.scope,
    lines: m.lines.map(summaryLine),
    recordIds: m.recordIds,
    firstTime: m.firstTime,
    lastTime: m.lastTime,
    author: m.author || undefined,
    writtenAt: m.writtenAt ? new Date(m.writtenAt) : undefined,
  };
}

function summaryLine({ text, recordIds, speaker, time }: recallPb.SummaryLine): types.SummaryLine {
  return { text, recordIds, speaker: speaker || undefined, time: time || undefined };
}

function fate(m: recallPb.Fate): types.Fate {
  return {
    recordId: m.recordId,
    lostAt: m.lostAt ? nameOf<types.Stage>(recallPb.StageSchema, m.lostAt) : undefined,
    rank: m.rank || undefined,
  };
}

export function change({ kind, revision, recordIds, time, cursor }: memoryPb.Change): types.Change {
  return { kind: nameOf(memoryPb.ChangeKindSchema, kind), revision: Number(revision), recordIds, time, cursor };
}

export function speaker({ id, name, aliases, owner, mergedIds, recordCount }: recordPb.Speaker): types.Speaker {
  return { id, name, aliases, owner, mergedIds, recordCount: Number(recordCount) };
}

export function scope(m: memoryPb.Scope): types.ScopeInfo {
  return {
    name: m.name,
    revision: Number(m.revision),
    recordCount: Number(m.recordCount),
    createdAt: new Date(m.createdAt),
    storedBytes: Number(m.storedBytes),
    retentionDays: m.retentionDays || undefined,
  };
}

export function retention({ erased, kept, before }: memoryPb.SetRetentionResponse): types.Retention {
  return { erased: Number(erased), kept: Number(kept), before: before ? new Date(before) : undefined };
}

export function job(message: jobPb.Job | undefined): types.Job {
  const m = present(message, "job");
  return {
    id: m.id,
    kind: m.kind,
    scope: m.scope,
    state: nameOf(jobPb.JobStateSchema, m.state),
    attempts: m.attempts,
    error: m.error || undefined,
    createdAt: new Date(m.createdAt),
    updatedAt: new Date(m.updatedAt),
  };
}

export function tenant(message: adminPb.Tenant | undefined): types.Tenant {
  const m = present(message, "tenant");
  return { name: m.name, createdAt: new Date(m.createdAt) };
}

export function key(message: adminPb.Key | undefined): types.Key {
  const m = present(message, "key");
  return {
    id: m.id,
    name: m.name || undefined,
    tenant: m.tenant,
    permissions: m.permissions.map((permission) => nameOf<types.Permission>(adminPb.PermissionSchema, permission)),
    scopes: m.scopes,
    createdAt: new Date(m.createdAt),
    expiresAt: m.expiresAt ? new Date(m.expiresAt) : undefined,
    revokedAt: m.revokedAt ? new Date(m.revokedAt) : undefined,
    parentId: m.parentId || undefined,
  };
}

export function newKey(m: adminPb.CreateKeyResponse | adminPb.MintTokenResponse): types.NewKey {
  return withSecret(key(m.key), m.secret);
}

/** `console.log` leaves it out. */
export function withSecret<T extends object>(shown: T, secret: string): T & { secret: string } {
  return Object.defineProperty({ ...shown, secret }, inspect.custom, { value: () => shown });
}

/** An older server sends none. */
function listener(m: adminPb.Listener | undefined): types.Listener {
  return {
    address: m?.address || undefined,
    tls: m?.tls ?? false,
    certificate: m?.certificate.length ? Uint8Array.from(m.certificate) : undefined,
    serverName: m?.serverName || undefined,
    consoleUrl: m?.consoleUrl || undefined,
  };
}

export function status(m: adminPb.GetStatusResponse): types.Status {
  return {
    version: m.version,
    database: m.database,
    embedder: m.embedder,
    runtime: m.runtime,
    device: m.device,
    precision: m.precision || undefined,
    reranker: m.reranker || undefined,
    key: key(m.key),
    scopeCount: Number(m.scopeCount),
    recordCount: Number(m.recordCount),
    pendingJobs: Number(m.pendingJobs),
    failedJobs: Number(m.failedJobs),
    listener: listener(m.listener),
    languageModels: { ...m.languageModels },
  };
}
