// What the client stores and returns. A `time` comes back as RFC 3339 text, because a Date would lose its offset.

import type { Calculation, DateMention, Fact, ModelRole, TimelineEvent } from "./facts.js";

export type Role = "user" | "assistant" | "system" | "tool";
export type Permission = "read" | "write" | "delete" | "admin" | "operator";
export type ChangeKind =
  "stored" | "indexed" | "erased" | "speakers" | "scope_deleted" | "facts" | "marked" | "summaries";
export type JobState = "queued" | "running" | "succeeded" | "failed" | "cancelled";

/** RFC 3339 text, which keeps its offset, or a Date, which gets the offset of this process's time zone. */
export type Time = Date | string;

/** Plain objects, arrays, strings, finite numbers, booleans and null. It is returned, and never searched. */
export type Metadata = { [name: string]: unknown };

/** One message, utterance, event or document. */
export interface MemoryRecord {
  /** Up to 200,000 characters. */
  text: string;
  speaker?: string | undefined;
  role?: Role | undefined;
  /** The conversation. A record without one has no neighbouring turns. */
  session?: string | undefined;
  /** When it was said; the time of arrival by default. */
  time?: Time | undefined;
  /** The application it came from. */
  source?: string | undefined;
  /** Your own id, unique in the scope. The client makes one up if there is none. */
  externalId?: string | undefined;
  kind?: string | undefined;
  tags?: readonly string[] | undefined;
  /** From 0 to 1. */
  importance?: number | undefined;
  metadata?: Metadata | undefined;
}

/** A record read back, which can be ingested as it is. Its `speaker` is the speaker's present name. */
export interface StoredRecord extends MemoryRecord {
  recordId: string;
  /** RFC 3339, with the offset that was stored. */
  time: string;
  tags: string[];
  metadata: Metadata;
  /** The metadata as stored, for integers from other languages that a number would round. */
  metadataJson: string;
  /** After corrections and merges. */
  speakerId: string | undefined;
  originalSpeaker: string | undefined;
  arrivedAt: Date;
  sequence: number;
  /** Like `archived`, it is not copied when the record is ingested. */
  pinned: boolean;
  archived: boolean;
}

/**
 * - STORED: durable, and findable by its words.
 * - DUPLICATE: this external id already holds this text. The ack has the first record's id.
 * - ERASED: this external id was deleted. Pass `restore: true` to store it again.
 * - SKIPPED: nothing was left once Quoth's own memory block was stripped.
 * - REJECTED: not stored; `error` says why.
 */
export type AckStatus = "STORED" | "DUPLICATE" | "ERASED" | "SKIPPED" | "REJECTED";

export interface Ack {
  status: AckStatus;
  /** Set for STORED and DUPLICATE. */
  recordId?: string | undefined;
  externalId?: string | undefined;
  indexState?: "pending" | "done" | "failed" | undefined;
  /** Whether the record can be found by meaning as well as by its words. */
  indexed: boolean;
  revision: number;
  /** Why the record was rejected, or why its indexing failed. */
  error?: string | undefined;
  /** The job that indexes it, unless that is done. */
  jobId?: string | undefined;
}

export interface Signal {
  name: string;
  value: number;
  contribution: number;
}

/** A verbatim quote: `text` is `[...record.text].slice(start, end).join("")`. */
export interface Evidence {
  text: string;
  /** In code points, not the UTF-16 units that `String.slice` counts. */
  start: number;
  /** In code points, exclusive. */
  end: number;
  scope: string;
  recordId: string;
  externalId: string | undefined;
  speaker: string | undefined;
  speakerId: string | undefined;
  role: Role | undefined;
  source: string | undefined;
  session: string | undefined;
  /** RFC 3339, with the offset that was stored. */
  time: string;
  kind: string | undefined;
  tags: string[];
  metadata: Metadata;
  score: number;
  /** With `explain: true`: the parts that add up to the score. */
  signals: Signal[];
  /** The dates that it names, read against the record's own day. */
  dates: DateMention[];
  /** What it says no longer holds. */
  superseded: boolean;
  /** The id of the record that says so, if one does. */
  supersededBy: string | undefined;
  archived: boolean;
  /** Feedback has marked it as out of date. */
  stale: boolean;
}

export type Intent = "order" | "count" | "current" | "assistant" | "history" | "overview";

/** How the server understood a query. */
export interface Reading {
  terms: string[];
  speakers: string[];
  /** The period that the query names, as YYYY-MM-DD. */
  firstDay: string | undefined;
  lastDay: string | undefined;
  intents: Intent[];
}

export interface Pack {
  /** The evidence in order of time, then any facts, framed for a model to read. Empty if there is neither. */
  prompt: string;
  /** Best first. The nth item is quote [n] in the prompt. */
  evidence: Evidence[];
  /** Nothing matched well. The evidence is still the best there is. */
  weak: boolean;
  /** By scope; 0 for one that has never been written. */
  revisions: Record<string, number>;
  tokens: number;
  reading: Reading;
  /** Milliseconds by stage. */
  trace: Record<string, number>;
  /** Records that could be found only by their words. */
  unindexed: number;
  /** A better pack follows in the stream. */
  draft: boolean;
  /** Like the next three, those in the prompt, which has them only when they bear on the query. */
  facts: Fact[];
  /** Earliest first. */
  timeline: TimelineEvent[];
  calculations: Calculation[];
  /** With only the lines that fit. */
  summaries: Summary[];
  /** One for each id in `follow`. */
  fates: Fate[];
}

/** What some related records come to. It is revised as they come and go, and keeps its id. */
export interface Summary {
  id: string;
  scope: string;
  /** In order of time. */
  lines: SummaryLine[];
  /** All that it covers, in order of time. */
  recordIds: string[];
  /** The `time` of the first of them. */
  firstTime: string;
  lastTime: string;
  /** The language model or plug-in that wrote it. Undefined if its lines are the records' own sentences. */
  author: string | undefined;
  /** Undefined in a preview. */
  writtenAt: Date | undefined;
}

export interface SummaryLine {
  text: string;
  /** The records that support it. */
  recordIds: string[];
  /** Like `time`, set for a record's own sentence. */
  speaker: string | undefined;
  time: string | undefined;
}

/**
 * - store: no scope of the recall has such a record.
 * - filter: it is archived, or does not pass the filter.
 * - index: it has no vector yet, and its words did not find it.
 * - gather: neither its words, its meaning, its neighbours nor its links made it a candidate.
 * - rank: better candidates alone would fill the budget.
 * - pack: its room went to shorter quotes or to what is derived.
 */
export type Stage = "store" | "filter" | "index" | "gather" | "rank" | "pack";

/** How far one record got in a recall. */
export interface Fate {
  recordId: string;
  /** Undefined if it is quoted. */
  lostAt: Stage | undefined;
  /** Its place among the candidates, from 1. Undefined if it was not one. */
  rank: number | undefined;
}

/** If the stream breaks it starts over, with a reading that voids what came before. */
export type RecallEvent =
  { type: "reading"; reading: Reading } | { type: "evidence"; evidence: Evidence[] } | { type: "pack"; pack: Pack };

export interface Change {
  kind: ChangeKind;
  revision: number;
  recordIds: string[];
  /** RFC 3339. */
  time: string;
  /** Give it to `watch` to resume after this change. */
  cursor: string;
}

export interface Watch extends AsyncIterableIterator<Change> {
  /** Gives the cursor of the starting point, once the server has fixed it. No later write is missed. */
  readonly started: Promise<string>;
  /** End the watch, also while `next` is waiting. Leaving a `for await` loop does this. */
  return(): Promise<IteratorResult<Change>>;
}

export interface Speaker {
  id: string;
  name: string;
  aliases: string[];
  owner: boolean;
  mergedIds: string[];
  recordCount: number;
}

export interface Day {
  /** Where its records were said, as YYYY-MM-DD. */
  day: string;
  recordCount: number;
}

export interface ScopeInfo {
  name: string;
  revision: number;
  recordCount: number;
  createdAt: Date;
  /** Of its records' text and metadata, in UTF-8. */
  storedBytes: number;
  /** Undefined if its records are kept for ever. */
  retentionDays: number | undefined;
}

export interface Retention {
  /** How many records were erased, or would be. */
  erased: number;
  kept: number;
  /** Those said before this time. */
  before: Date | undefined;
}

export interface Job {
  id: string;
  kind: string;
  scope: string;
  state: JobState;
  attempts: number;
  error: string | undefined;
  createdAt: Date;
  updatedAt: Date;
}

export interface Tenant {
  name: string;
  createdAt: Date;
}

export interface Key {
  id: string;
  name: string | undefined;
  tenant: string;
  permissions: Permission[];
  /** Names, or prefixes that end in "*". */
  scopes: string[];
  createdAt: Date;
  expiresAt: Date | undefined;
  revokedAt: Date | undefined;
  /** For a token, the key that minted it. */
  parentId: string | undefined;
}

export interface NewKey extends Key {
  /** Shown only by the call that made it. `console.log` leaves it out. */
  secret: string;
}

/** Where the server listens, and what a client needs in order to trust it. */
export interface Listener {
  /** HOST:PORT as bound, so the host may be 0.0.0.0 or [::]. */
  address: string | undefined;
  tls: boolean;
  /** In DER, if the server made its own. */
  certificate: Uint8Array | undefined;
  /** The name in that certificate. */
  serverName: string | undefined;
  consoleUrl: string | undefined;
}

export interface ConsoleLink {
  link: string;
  expiresAt: Date;
}

export interface Status {
  version: string;
  database: string;
  embedder: string;
  runtime: string;
  device: string;
  precision: string | undefined;
  reranker: string | undefined;
  key: Key;
  scopeCount: number;
  recordCount: number;
  pendingJobs: number;
  failedJobs: number;
  listener: Listener;
  /** A role without a model is left out. */
  languageModels: Partial<Record<ModelRole, string>>;
}
