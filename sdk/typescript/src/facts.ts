// What the client gives and gets about facts. Times come back as RFC 3339 text, which can be given again as it is:
// a Date would lose the offset and the microseconds. Days are YYYY-MM-DD.

export type FactKind = "profile" | "fact" | "decision" | "commitment" | "episode" | "procedure" | "handoff";
export type FactStatus = "active" | "superseded" | "resolved" | "archived";

/** Weakest first. A claim supersedes only a fact that is no stronger than itself. */
export type Authority = "inference" | "hearsay" | "own" | "explicit";

/** With "said", no date was given: the time is when it was said, and it was so by then. */
export type Precision = "said" | "exact" | "day" | "week" | "month" | "season" | "year";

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
  /** It no longer holds at this time. */
  validTo: string | undefined;
  /** Of `validFrom`. */
  precision: Precision;
  /** The ids of the records that state it; none for a bare assertion. */
  sources: string[];
  /** The ids of the records that end it. */
  endedBy: string[];
  kind: FactKind;
  status: FactStatus;
  authority: Authority;
  confidence: number;
  /** A weaker claim contradicts it; `conflicts` has that claim. */
  contested: boolean;
  /** For a commitment, the day said. */
  due: string | undefined;
  entities: string[];
  topics: string[];
  tags: string[];
  recordedAt: string;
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

export interface Entity {
  name: string;
  /** Of all time, about it or with it in their values. */
  factCount: number;
}

export interface Neighbour {
  name: string;
  /** Up to three that name both. */
  facts: Fact[];
}

export interface Neighbourhood {
  entity: string;
  neighbours: Neighbour[];
  more: boolean;
}

/** A language model's words, with the facts that they rest on. */
export interface SummarySentence {
  text: string;
  factIds: string[];
}

export interface Profile {
  entity: string;
  prompt: string;
  facts: Fact[];
  /** How many more facts did not fit. */
  omitted: number;
  summary: SummarySentence[];
}

/** A phrase, and the days that it names, both included. */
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

/** A cited value: words that stand in a record, or a fact. */
export interface Operand {
  recordId?: string | undefined;
  /** All of the record by default. If that names no date and no past deed, it stands for its own day. */
  quote?: string | undefined;
  factId?: string | undefined;
  /** It is of the second set of a set operation. */
  second?: boolean | undefined;
  /** In a result: what was read from it. */
  value?: string | undefined;
}

export interface Calculation {
  operation: Operation;
  operands: Operand[];
  /** Such as "14 days". Undefined if the operands are unclear. */
  result: string | undefined;
  number: number | undefined;
  /** The same as exact text, for a decimal that a number would round. */
  decimal: string | undefined;
  unit: string | undefined;
  /** For an order, the latest, or a set: the quotes that make it up. */
  items: string[];
  /** Why there is no result. */
  unclear: string | undefined;
}

export interface Predicate {
  /** One that ends in "_*" stands for all that begin so. */
  name: string;
  /** A new value supersedes the old. */
  oneValued: boolean;
  kind: FactKind;
  topic: string | undefined;
}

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

export type ModelRole = "writer" | "reviewer" | "planner" | "summariser";

/** A message as chat APIs have it. Its other fields are ignored, and "developer" is stored as "system". */
export interface ChatMessage {
  content: string;
  role?: "user" | "assistant" | "system" | "developer" | "tool" | undefined;
  name?: string | undefined;
}
