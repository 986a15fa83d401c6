// What inspecting, consolidating and tuning return.

import type { Fact } from "./facts.js";
import type { StoredRecord, Summary } from "./types.js";

export type KeptFor = "pinned" | "important" | "linked" | "commitment" | "fact" | "document";
export type Verdict = "helpful" | "wrong" | "stale";
export type TuneOutcome = "kept" | "adopted" | "rolled_back" | "reset";

export interface Inspection {
  record: StoredRecord;
  strength: Strength;
  /** From 0 to 1. */
  importance: number;
  /** "caller", "heuristic", or the name of the model or plug-in that rated it. */
  importanceFrom: string;
  /** Why forgetting spares it however far it fades. */
  keptFor: KeptFor[];
  /** Strongest first. */
  links: Link[];
  /** Those that it states. */
  facts: Fact[];
  /** The one that covers it. */
  summary: Summary | undefined;
  /** Newest first. */
  feedback: Feedback[];
}

/** How well something is remembered at one time. */
export interface Strength {
  uses: number;
  lastUsedAt: Date | undefined;
  /** ACT-R's base level, with time in days: 0 for what arrived a day ago and was never used. */
  activation: number;
  /** From 1 down to 0, since the later of its arrival and its last use. */
  retention: number;
  /** The time in which retention falls to 1/e. Spaced uses lengthen it. */
  stabilityDays: number;
  /** When it will have faded, unless it is used again. */
  fadesAt: Date;
  /** From its last refreshing until past `fadesAt`. */
  curve: RetentionPoint[];
}

export interface RetentionPoint {
  time: Date;
  retention: number;
}

/** A tie to another record of the scope. */
export interface Link {
  recordId: string;
  /** That record's first 200 characters. */
  text: string;
  /** From 0 to 1. */
  strength: number;
  /** The two are close in meaning. */
  similar: boolean;
  /** They share a rare name. */
  sharedName: boolean;
  /** How often they were useful together. */
  usedTogether: number;
}

export interface Feedback {
  query: string;
  verdict: Verdict;
  givenAt: Date;
}

export interface Consolidation {
  /** How many new records were taken in. */
  records: number;
  /** How many summaries were written or revised. */
  written: number;
  /** Up to 100 of them. */
  summaries: Summary[];
  /** New records that a preview did not reach. */
  remaining: number;
  revision: number;
}

export interface Tuning {
  outcome: TuneOutcome;
  /** What was decided, and why. */
  explanation: string;
  /** How many questions the decision rests on. Only those with a helpful record count. */
  questions: number;
  /** The share of them with a helpful record among the first five, with the ranker that was in use. */
  currentHits: number;
  /** The same with its rival. */
  rivalHits: number;
  /** The chance of the rival doing this well if it were no better. */
  pValue: number;
}
