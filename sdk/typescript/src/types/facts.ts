// Types for facts, claims and calculations.
// Times come back as RFC 3339 text, which can be passed in again unchanged: a Date would lose the offset and the
// microseconds. Days are YYYY-MM-DD.

import type { CallOptions, OneOrMany, Time } from "./common.js";

/** The category of a fact. */
export type FactKind = "profile" | "fact" | "decision" | "commitment" | "episode" | "procedure" | "handoff";

/** Whether a fact still holds and, if not, why. */
export type FactStatus = "active" | "superseded" | "resolved" | "archived";

/** How well founded a claim is, weakest first. A claim supersedes only a fact that is no stronger than itself. */
export type Authority = "inference" | "hearsay" | "own" | "explicit";

/**
 * How exactly a time is known.
 *
 * With "said", no date was given: the time is when it was said, and it was true by then.
 */
export type Precision = "said" | "exact" | "day" | "week" | "month" | "season" | "year";

/** A calculation that `Scope.calculate` can do. */
export type Operation =
  | "days_between"
  | "order"
  | "latest"
  | "count"
  | "distinct_count"
  | "sum"
  | "difference"
  | "average"
  | "union"
  | "intersection"
  | "except";

/** One value of one subject's predicate, over one stretch of time. */
export interface Fact {
  id: string;
  scope: string;
  subject: string;
  predicate: string;
  value: string;
  validFrom: string;
  /** The time at which it no longer holds. */
  validTo: string | undefined;
  /** The precision of `validFrom`. */
  precision: Precision;
  /** The ids of the records that state it; none for a bare assertion. */
  sources: string[];
  /** The ids of the records that end it. */
  endedBy: string[];
  kind: FactKind;
  status: FactStatus;
  authority: Authority;
  confidence: number;
  /** Whether a weaker claim contradicts it. `Scope.conflicts` returns that claim. */
  contested: boolean;
  /** For a commitment, the day by which it is due. */
  due: string | undefined;
  entities: string[];
  topics: string[];
  tags: string[];
  recordedAt: string;
  /** The time of the latest record that states it; undefined if only callers asserted it. */
  lastStatedAt: string | undefined;
  /** Whether it is active, but words that were said since it was last stated or asserted may have ended it. */
  possiblyOutOfDate: boolean;
  /** Up to three of those words, likeliest first. A recall leaves out those of records that it may not quote. */
  laterWords: LaterWords[];
}

/** A sentence that may have ended a fact. */
export interface LaterWords {
  recordId: string;
  text: string;
  time: string;
}

/** One statement, or an edit of the claim `targetId`. From `capture` it has no `id` and no `recordedAt`. */
export interface Claim {
  id: string | undefined;
  action: "state" | "deny" | "retract" | "confirm" | "end" | "resolve" | "archive" | "reopen";
  origin: "caller" | "rule" | "model";
  kind: FactKind;
  subject: string;
  predicate: string;
  value: string;
  validFrom: string | undefined;
  validTo: string | undefined;
  precision: Precision | undefined;
  due: string | undefined;
  authority: Authority;
  confidence: number;
  recordedAt: string | undefined;
  recordId: string | undefined;
  speaker: string | undefined;
  /** The record's text from `start` up to `end`, which count code points. */
  quote: string | undefined;
  start: number;
  end: number;
  targetId: string | undefined;
}

/** Every value that one subject's predicate has had, with the claims behind them. */
export interface FactHistory {
  /** Earliest first. */
  facts: Fact[];
  /** In the order recorded. */
  claims: Claim[];
}

/** A fact, and the claims that contradict it but are too weak to supersede it. */
export interface Conflict {
  fact: Fact;
  rivals: Claim[];
}

/** A person or thing that facts name. */
export interface Entity {
  name: string;
  /** How many facts, past or present, are about it or have it in their values. */
  factCount: number;
}

/** An entity that shares a fact with another. */
export interface Neighbour {
  name: string;
  /** Up to three facts that name both. */
  facts: Fact[];
}

/** An entity and its neighbours. */
export interface Neighbourhood {
  entity: string;
  neighbours: Neighbour[];
  /** Whether it has more neighbours than these. */
  more: boolean;
}

/** A sentence that a language model wrote for a profile, with the facts that it rests on. */
export interface SummarySentence {
  text: string;
  factIds: string[];
}

/** One entity's facts, and a prompt made of them. */
export interface Profile {
  entity: string;
  prompt: string;
  facts: Fact[];
  /** How many more facts did not fit. */
  omitted: number;
  summary: SummarySentence[];
}

/** A date phrase, and the first and last of the days that it names. */
export interface DateMention {
  text: string;
  firstDay: string;
  lastDay: string;
  precision: Precision;
}

/** One line of a timeline. */
export interface TimelineEvent extends DateMention {
  scope: string;
  recordId: string;
  speaker: string | undefined;
}

/** A value that a calculation cites: some words of a record, or a fact. */
export interface Operand {
  recordId?: string | undefined;
  /** The words, by default the whole record. If they name no date and no past deed, they stand for the record's day. */
  quote?: string | undefined;
  factId?: string | undefined;
  /** Whether it belongs to the second set of a set operation. */
  second?: boolean | undefined;
  /** In a result, the value that was read from it. */
  value?: string | undefined;
}

/** The result of a calculation, or the reason why it has none. */
export interface Calculation {
  operation: Operation;
  operands: Operand[];
  /** Such as "14 days". Undefined if the operands are unclear. */
  result: string | undefined;
  number: number | undefined;
  /** `number` as exact text, for a decimal that a JavaScript number would round. */
  decimal: string | undefined;
  unit: string | undefined;
  /** For an order, the latest, or a set: the quotes that make up the result. */
  items: string[];
  /** Why there is no result. */
  unclear: string | undefined;
}

/** A relation between a subject and a value, such as "lives_in". */
export interface Predicate {
  /** A name that ends in "_*" stands for all predicates with that prefix. */
  name: string;
  /** Whether a new value supersedes the old. */
  oneValued: boolean;
  kind: FactKind;
  topic: string | undefined;
}

/** One call that the server made to a language model. */
export interface ModelCall {
  id: string;
  role: ModelRole;
  model: string;
  /** With "unknown" it was sent and no answer came, so it may have been paid for. */
  state: "started" | "answered" | "failed" | "unknown";
  promptTokens: number;
  completionTokens: number;
  startedAt: Date;
  jobId: string | undefined;
}

/** A job for which the server uses a language model. */
export type ModelRole = "writer" | "reviewer" | "planner" | "summariser";

/** A message as chat APIs have it. Its other fields are ignored, and "developer" is stored as "system". */
export interface ChatMessage {
  content: string;
  role?: "user" | "assistant" | "system" | "developer" | "tool" | undefined;
  name?: string | undefined;
}

/** Options of `Scope.capture`. */
export interface CaptureOptions extends CallOptions {
  /** Store nothing. */
  preview?: boolean | undefined;
}

/** The two times at which facts are read. */
export interface FactTimes {
  /** Read what held at this time; now by default. */
  validAt?: Time | undefined;
  /** Use only what Quoth had been told by this time; now by default. */
  knownAt?: Time | undefined;
}

/**
 * Conditions that narrow a read of facts.
 *
 * Where a field has several values, a fact needs any one of them, except that it needs all tags.
 */
export interface FactFilter extends FactTimes {
  /** Include the facts that do not hold at `validAt`. */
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
  /** Only the facts that later words may have ended. */
  possiblyOutOfDate?: boolean | undefined;
}

/** Options of `Scope.facts`. */
export interface FactsOptions extends FactFilter, CallOptions {}

/** Options of `Scope.searchFacts`. */
export interface SearchFactsOptions extends FactsOptions {
  /** From 1 to 1,000; 10 by default. */
  limit?: number | undefined;
}

/** Options of `Scope.commitments`. */
export interface CommitmentsOptions extends Pick<FactFilter, "subject">, CallOptions {}

/** Options of `Scope.entities`. */
export interface EntitiesOptions extends Pick<FactTimes, "knownAt">, CallOptions {
  /** Only the names with a word that begins with this, in any letter case. */
  prefix?: string | undefined;
}

/** Options of `Scope.neighbours`. */
export interface NeighboursOptions extends FactsOptions {
  /** From 1 to 100; 12 by default. */
  limit?: number | undefined;
}

/** Options of `Scope.factHistory`. */
export interface FactHistoryOptions extends Pick<FactTimes, "knownAt">, CallOptions {}

/** Options of `Scope.profile`. */
export interface ProfileOptions extends FactTimes, CallOptions {
  /** The most tokens that the prompt may take, as in `recall`. */
  budget?: number | undefined;
  /** Have the server's language model write a few sentences too. */
  summarise?: boolean | undefined;
}

/** Options of `Scope.assertFact`. */
export interface AssertFactOptions extends CallOptions {
  /** Now by default. */
  validFrom?: Time | undefined;
  validTo?: Time | undefined;
  /** By default the kind of the predicate. */
  kind?: FactKind | undefined;
  /** YYYY-MM-DD. */
  due?: string | undefined;
  /** Up to 64 record ids. The assertion is erased with the last of them. */
  sources?: OneOrMany<string> | undefined;
  entities?: OneOrMany<string> | undefined;
  topics?: OneOrMany<string> | undefined;
  tags?: OneOrMany<string> | undefined;
}

/** Options of `Scope.correctFact`: the fields to change. */
export interface CorrectFactOptions extends CallOptions {
  value?: string | undefined;
  validFrom?: Time | undefined;
  validTo?: Time | undefined;
  /** YYYY-MM-DD. */
  due?: string | undefined;
}

/** Options of `Scope.retractFact`. */
export interface RetractFactOptions extends CallOptions {
  /** When the fact stopped being true. Without this, it was never true. */
  endedAt?: Time | undefined;
}

/** Options of `Scope.calculate`. */
export interface CalculateOptions extends CallOptions {
  /** The other set of a union, intersection or except. */
  second?: OneOrMany<Operand | Fact> | undefined;
}

/** Options of `Memory.setPredicate`. */
export interface SetPredicateOptions extends CallOptions {
  /** Whether a new value supersedes the old. */
  oneValued: boolean;
}
