// What the client's methods accept.

import type { Fact, FactKind, FactStatus, Operand } from "./facts.js";
import type { Ack, JobState, MemoryRecord, Permission, Role, Time } from "./types.js";

/** A string counts as one value, never as its letters. */
export type OneOrMany<T> = T | Iterable<T>;

export interface ConnectOptions {
  /** QUOTH_KEY by default. */
  key?: string | undefined;
  /** By default on, unless the address is loopback and there is no `ca` or `serverName`. */
  tls?: boolean | undefined;
  /** The certificates to trust: the path of a PEM file, or its contents. */
  ca?: string | Uint8Array | undefined;
  /** The name that the server's certificate must have, if not the address: "quoth.invalid" for `--tls auto`. */
  serverName?: string | undefined;
  /** Bounds each call except those whose work has no bound, such as `ingest`. 120,000 by default, or Infinity. */
  timeoutMs?: number | undefined;
  /**
   * For how long an outage is retried: by default 30,000, or 2,000 if the server has never answered. With 0, a rate
   * limit is not waited out either.
   */
  retryForMs?: number | undefined;
}

export interface CallOptions {
  /** Cancels the call, which then throws the signal's reason. A write may still have been stored. */
  signal?: AbortSignal | undefined;
  /** In place of the default, retries included. A listing has this long for each page. */
  timeoutMs?: number | undefined;
}

export interface WriteOptions extends CallOptions {
  /** Return once indexed, which is the default, or with false once durable. */
  wait?: boolean | undefined;
  /** Erase a different record that holds the same `externalId`. */
  replace?: boolean | undefined;
  /** Store a record even if its `externalId` was deleted. */
  restore?: boolean | undefined;
}

export type RecordFields = Omit<MemoryRecord, "text">;

export interface RememberOptions extends WriteOptions, RecordFields {}

export interface IngestOptions extends WriteOptions {
  /** Called with each final ack in order. If it returns a promise, the next call waits for it. */
  onAck?: ((ack: Ack) => unknown) | undefined;
}

/** Narrows a read. Of several values any one will do, except that all tags are needed. */
export interface Filter {
  since?: Time | undefined;
  /** Exclusive. */
  until?: Time | undefined;
  speaker?: OneOrMany<string> | undefined;
  role?: OneOrMany<Role> | undefined;
  source?: OneOrMany<string> | undefined;
  session?: OneOrMany<string> | undefined;
  kind?: OneOrMany<string> | undefined;
  tag?: OneOrMany<string> | undefined;
}

export interface RecallOptions extends Filter, CallOptions {
  /** The most tokens, of four UTF-8 bytes each, that the prompt may take. The default is 2,000. */
  budget?: number | undefined;
  /** What "last week" in the query is counted from; now by default. It never filters. */
  askedAt?: Time | undefined;
  /** By default relevance, or recent if there is no query. */
  order?: "relevance" | "recent" | "important" | undefined;
  effort?: "fast" | "thorough" | undefined;
  /** Fill in each item's `signals`. */
  explain?: boolean | undefined;
  /** False marks an inspection or evaluation, which must never count as a use of its evidence. */
  reinforce?: boolean | undefined;
  /** Wait up to five seconds for these scopes to reach these revisions. */
  minRevisions?: Readonly<Record<string, number>> | undefined;
  /** Search the archived records too. */
  includeArchived?: boolean | undefined;
  /** Up to 100 record ids. The pack's `fates` say of each whether it is quoted, or else which stage lost it. */
  follow?: OneOrMany<string> | undefined;
}

export interface RecallAcrossOptions extends RecallOptions {
  /** From 1 to 32 scopes, ranked together. */
  scopes: OneOrMany<string>;
}

export type ContextOptions = Omit<RecallOptions, "budget" | "order" | "explain" | "follow">;

export interface TurnOptions extends RecordFields, CallOptions {
  /** Return once indexed. By default it returns once durable. */
  wait?: boolean | undefined;
}

export interface DaysOptions extends Filter, CallOptions {
  newestFirst?: boolean | undefined;
  /** Only the archived records, or with false only the others. Both by default. */
  archived?: boolean | undefined;
  /** Likewise. */
  pinned?: boolean | undefined;
}

export interface RecordsOptions extends DaysOptions {
  /** One of `days`, as YYYY-MM-DD. */
  day?: string | undefined;
  /** The id of the record to begin at, going back from it with `newestFirst`. */
  start?: string | undefined;
}

export interface WatchOptions extends CallOptions {
  /** Resume after the change that carried this cursor, or with "start" begin at the scope's first. */
  cursor?: string | undefined;
}

export interface RecordIds {
  recordIds?: OneOrMany<string> | undefined;
  /** An external id need not have arrived yet. */
  externalIds?: OneOrMany<string> | undefined;
}

export interface RetentionOptions extends CallOptions {
  /** Change nothing, and only count. */
  preview?: boolean | undefined;
}

export type RestoreOptions = Omit<WriteOptions, "replace" | "restore">;

export interface CaptureOptions extends CallOptions {
  /** Store nothing. */
  preview?: boolean | undefined;
}

export interface FactTimes {
  /** What held at this time; now by default. */
  validAt?: Time | undefined;
  /** Going by what Quoth had been told by this time; now by default. */
  knownAt?: Time | undefined;
}

/** Narrows a read of facts. Of several values any one will do, except that all tags are needed. */
export interface FactFilter extends FactTimes {
  /** Also those that do not hold at `validAt`. */
  allTime?: boolean | undefined;
  subject?: OneOrMany<string> | undefined;
  /** The subject, or a name in the value. */
  entity?: OneOrMany<string> | undefined;
  predicate?: OneOrMany<string> | undefined;
  kind?: OneOrMany<FactKind> | undefined;
  /** By default, all but resolved and archived. */
  status?: OneOrMany<FactStatus> | undefined;
  topic?: OneOrMany<string> | undefined;
  tag?: OneOrMany<string> | undefined;
}

export interface FactsOptions extends FactFilter, CallOptions {}

export interface SearchFactsOptions extends FactsOptions {
  /** From 1 to 1,000; 10 by default. */
  limit?: number | undefined;
}

export interface CommitmentsOptions extends Pick<FactFilter, "subject">, CallOptions {}

export interface EntitiesOptions extends Pick<FactTimes, "knownAt">, CallOptions {
  /** How a word of the name begins, in any letter case. */
  prefix?: string | undefined;
}

export interface NeighboursOptions extends FactsOptions {
  /** From 1 to 100; 12 by default. */
  limit?: number | undefined;
}

export interface FactHistoryOptions extends Pick<FactTimes, "knownAt">, CallOptions {}

export interface ProfileOptions extends FactTimes, CallOptions {
  /** As in `recall`. */
  budget?: number | undefined;
  /** Have the server's language model write a few sentences too. */
  summarise?: boolean | undefined;
}

export interface AssertFactOptions extends CallOptions {
  /** Now by default. */
  validFrom?: Time | undefined;
  validTo?: Time | undefined;
  /** By default the predicate's. */
  kind?: FactKind | undefined;
  /** YYYY-MM-DD. */
  due?: string | undefined;
  /** Up to 64 record ids. The assertion is erased with the last of them. */
  sources?: OneOrMany<string> | undefined;
  entities?: OneOrMany<string> | undefined;
  topics?: OneOrMany<string> | undefined;
  tags?: OneOrMany<string> | undefined;
}

export interface CorrectFactOptions extends CallOptions {
  value?: string | undefined;
  validFrom?: Time | undefined;
  validTo?: Time | undefined;
  /** YYYY-MM-DD. */
  due?: string | undefined;
}

export interface RetractFactOptions extends CallOptions {
  /** When it stopped being true. Without this, it never was. */
  endedAt?: Time | undefined;
}

export interface CalculateOptions extends CallOptions {
  /** The other set of a union, intersection or except. */
  second?: OneOrMany<Operand | Fact> | undefined;
}

export interface SetPredicateOptions extends CallOptions {
  /** Whether a new value supersedes the old. */
  oneValued: boolean;
}

export interface InspectOptions extends CallOptions {
  /** The time for which strength is worked out; now by default. */
  asOf?: Time | undefined;
}

export interface ConsolidateOptions extends CallOptions {
  /** Change nothing and call no model. It covers the first 5,000 new records. */
  preview?: boolean | undefined;
}

export interface ForgetOptions extends CallOptions {
  /** Change nothing, which is the default. */
  dryRun?: boolean | undefined;
  /** Go by what will have faded at this time; now by default. */
  asOf?: Time | undefined;
}

/** Each is a record's id, or anything that has one, such as an Evidence or a StoredRecord. */
export type Records = OneOrMany<string | { recordId: string }>;

/** No record may be in two lists. */
export interface FeedbackOptions extends CallOptions {
  /** Each counts as a use, and links to the others. */
  helpful?: Records | undefined;
  /** These should not have been given for this query. */
  wrong?: Records | undefined;
  /** These are out of date. Packs say so beside them. */
  stale?: Records | undefined;
  /** Erase the verdict on these for this query. */
  withdrawn?: Records | undefined;
  /** As in the recall; now by default. */
  askedAt?: Time | undefined;
}

export interface TuneOptions extends CallOptions {
  /** Change nothing. */
  preview?: boolean | undefined;
  /** Go back to the server's own ranker instead. */
  reset?: boolean | undefined;
}

export interface JobsOptions extends CallOptions {
  scope?: string | undefined;
  state?: OneOrMany<JobState> | undefined;
}

export interface KeysOptions extends CallOptions {
  /** The caller's by default. */
  tenant?: string | undefined;
}

export interface CreateKeyOptions extends KeysOptions {
  /** Read and write by default. */
  permissions?: OneOrMany<Permission> | undefined;
  /** Names, or prefixes that end in "*". The caller's by default. */
  scopes?: OneOrMany<string> | undefined;
  expiresAt?: Time | undefined;
}

export interface MintTokenOptions extends CallOptions {
  /** By default those of read, write and delete that the caller has. */
  permissions?: OneOrMany<Permission> | undefined;
  scopes?: OneOrMany<string> | undefined;
  /** From 1 second to 24 hours; 15 minutes by default. */
  ttlSeconds?: number | undefined;
}

export interface PairOptions extends CallOptions {
  /**
   * Where the device will find the server, as HOST:PORT. By default the address in use, or for a server on this
   * machine its address on the local network.
   */
  address?: string | undefined;
  /** A label for the key; "paired device" by default. */
  name?: string | undefined;
  expiresAt?: Time | undefined;
}

/** The link gives the rest. `ca` counts only if the link has no certificate. */
export type PairedConnectOptions = Pick<ConnectOptions, "ca" | "timeoutMs" | "retryForMs">;

export interface PutDocumentOptions extends CallOptions {
  /** The time of arrival by default. */
  modifiedAt?: Time | undefined;
  /** Return once indexed, which is the default, or with false once durable. */
  wait?: boolean | undefined;
}

export interface SyncOptions extends Omit<PutDocumentOptions, "modifiedAt"> {
  /** The folder's own name by default. */
  collection?: string | undefined;
  /** By default .md, .markdown, .mdx, .txt, .text, .rst and .org. */
  suffixes?: OneOrMany<string> | undefined;
  /** A label that TextDecoder knows; "utf-8" by default. */
  encoding?: string | undefined;
}

export interface LinesOptions extends CallOptions {
  firstLine?: number | undefined;
  /** Included. Lines count from 1. */
  lastLine?: number | undefined;
}

export interface SearchDocumentsOptions extends CallOptions {
  /** Up to 100; 10 by default. */
  limit?: number | undefined;
  collection?: string | undefined;
}
