// Reading, stating and editing a scope's facts, and calculating with them.

import { checkBoolean, checkOptions, toArray } from "./arguments.js";
import {
  decodeCalculation,
  decodeClaim,
  decodeConflict,
  decodeEntity,
  decodeFact,
  decodeFactHistory,
  decodeModelCall,
  decodeNeighbourhood,
  decodeProfile,
  encodeFactFilter,
  encodeFactTimes,
  encodeFactValue,
  encodeOperand,
  FACT_DATE_OPTIONS,
  FACT_FILTER_OPTIONS,
  FACT_TIME_OPTIONS,
} from "./convert/facts.js";
import { encodeRecordOrThrow } from "./convert/records.js";
import { encodeEnum, encodeTime, requireField } from "./convert/values.js";
import { DocumentMethods } from "./documents.js";
import { invalidRequest, RejectedError } from "./errors.js";
import { FactKindSchema, FactStatusSchema, OperationSchema } from "./gen/quoth/v1/knowledge_pb.js";
import { KnowledgeService } from "./gen/quoth/v1/knowledge_service_pb.js";
import { type Connection, inBatches } from "./transport/connection.js";
import { ingestRecords } from "./transport/upload.js";
import type { CallOptions, OneOrMany } from "./types/common.js";
import type {
  AssertFactOptions,
  CalculateOptions,
  Calculation,
  CaptureOptions,
  ChatMessage,
  Claim,
  CommitmentsOptions,
  Conflict,
  CorrectFactOptions,
  EntitiesOptions,
  Entity,
  Fact,
  FactHistory,
  FactHistoryOptions,
  FactsOptions,
  ModelCall,
  Neighbourhood,
  NeighboursOptions,
  Operand,
  Operation,
  Profile,
  ProfileOptions,
  RetractFactOptions,
  SearchFactsOptions,
} from "./types/facts.js";
import type { MemoryRecord } from "./types/records.js";

const rpc = KnowledgeService.method;
const PREVIEW_BATCH_RECORDS = 10; // Each record may be a megabyte, and a request has a limit.

/** The methods of a Scope that are about facts. */
export class FactMethods extends DocumentMethods {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    super(connection, name);
    this.#connection = connection;
  }

  /**
   * Store messages, and return the claims that the rules draw from them. With `preview` it stores nothing.
   *
   * If a message is invalid, this throws RejectedError and stores none.
   */
  async capture(
    messages: OneOrMany<MemoryRecord | ChatMessage | string>,
    options: CaptureOptions = {},
  ): Promise<Claim[]> {
    const { preview, ...callOptions } = checkOptions(options, "preview");
    const isPreview = checkBoolean(preview ?? false, "preview");
    const records = toArray(messages).map(messageToRecord);
    const claimsByRecord = await this.#previewClaims(records, callOptions);
    if (isPreview) return claimsByRecord.flat();

    const acks = await ingestRecords(this.#connection, this.name, records, callOptions);
    return acks.flatMap((ack, index) => {
      if (ack.status === "REJECTED") throw new RejectedError(ack);
      if (!ack.recordId) return [];
      const claims = claimsByRecord[index] ?? [];
      return claims.map((claim) => ({ ...claim, recordId: ack.recordId }));
    });
  }

  /** Return the facts that held at `validAt`, going by what Quoth had been told by `knownAt`. Both default to now. */
  async facts(options: FactsOptions = {}): Promise<Fact[]> {
    checkOptions(options, ...FACT_FILTER_OPTIONS);
    const request = { scope: this.name, filter: encodeFactFilter(options) };
    return collect(this.#connection.paginate(rpc.listFacts, request, options, (page) => page.facts.map(decodeFact)));
  }

  /** Return the facts that are nearest in meaning to a query, best first. */
  async searchFacts(query: string, options: SearchFactsOptions = {}): Promise<Fact[]> {
    const { limit } = checkOptions(options, ...FACT_FILTER_OPTIONS, "limit");
    const request = { scope: this.name, query, limit, filter: encodeFactFilter(options) };
    const response = await this.#connection.unary(rpc.searchFacts, request, options);
    return response.facts.map(decodeFact);
  }

  /** Return the open commitments, soonest due first. */
  async commitments(options: CommitmentsOptions = {}): Promise<Fact[]> {
    checkOptions(options, "subject");
    const filter = encodeFactFilter({ ...options, kind: "commitment" });
    const request = { scope: this.name, filter, byDue: true };
    return collect(this.#connection.paginate(rpc.listFacts, request, options, (page) => page.facts.map(decodeFact)));
  }

  /** Iterate over the people and things that facts name, in order of name. */
  async *entities(options: EntitiesOptions = {}): AsyncGenerator<Entity, void> {
    const { prefix, knownAt } = checkOptions(options, "prefix", "knownAt");
    const request = { scope: this.name, prefix, knownAt: encodeTime(knownAt, "knownAt") };
    yield* this.#connection.paginate(rpc.listEntities, request, options, (page) => page.entities.map(decodeEntity));
  }

  /** Return the entities that share a fact with an entity, those most often named with it first. */
  async neighbours(entity: string, options: NeighboursOptions = {}): Promise<Neighbourhood> {
    const { limit } = checkOptions(options, ...FACT_FILTER_OPTIONS, "limit");
    const request = { scope: this.name, entity, limit, filter: encodeFactFilter(options) };
    const response = await this.#connection.unary(rpc.getNeighbours, request, options);
    return decodeNeighbourhood(response);
  }

  /** Return every value that a fact's predicate has had, with all their claims and edits. */
  async factHistory(factId: string, options: FactHistoryOptions = {}): Promise<FactHistory> {
    const { knownAt } = checkOptions(options, "knownAt");
    const request = { scope: this.name, factId, knownAt: encodeTime(knownAt, "knownAt") };
    const response = await this.#connection.unary(rpc.getFactHistory, request, options);
    return decodeFactHistory(response);
  }

  /** Return the facts that hold now and are contested, with the claims against them. */
  async conflicts(options: CallOptions = {}): Promise<Conflict[]> {
    checkOptions(options);
    const conflicts = this.#connection.paginate(rpc.listConflicts, { scope: this.name }, options, (page) =>
      page.conflicts.map(decodeConflict),
    );
    return collect(conflicts);
  }

  /** Return one entity's facts as a prompt. The default entity is the scope's user. */
  async profile(entity?: string, options: ProfileOptions = {}): Promise<Profile> {
    const { budget, summarise } = checkOptions(options, ...FACT_TIME_OPTIONS, "budget", "summarise");
    const request = { scope: this.name, entity, budget, summarise, ...encodeFactTimes(options) };
    const response = await this.#connection.unary(rpc.getProfile, request, options);
    return decodeProfile(response);
  }

  /** State a fact. What people merely say later can contest it, but not supersede it. */
  async assertFact(subject: string, predicate: string, value: string, options: AssertFactOptions = {}): Promise<Fact> {
    checkOptions(options, ...FACT_DATE_OPTIONS, "kind", "sources", "entities", "topics", "tags");
    const request = {
      scope: this.name,
      subject,
      predicate,
      ...encodeFactValue({ ...options, value }),
      kind: options.kind == null ? undefined : encodeEnum(FactKindSchema, "kind", options.kind),
      sources: toArray(options.sources),
      entities: toArray(options.entities),
      topics: toArray(options.topics),
      tags: toArray(options.tags),
    };
    const { fact } = await this.#connection.unary(rpc.assertFact, request, options);
    return decodeFact(requireField(fact, "fact"));
  }

  /** Replace a fact that was wrong. What is not given stays as it was. */
  async correctFact(factId: string, options: CorrectFactOptions): Promise<Fact> {
    checkOptions(options, ...FACT_DATE_OPTIONS, "value");
    const request = { scope: this.name, factId, ...encodeFactValue(options) };
    const { fact } = await this.#connection.unary(rpc.correctFact, request, options);
    return decodeFact(requireField(fact, "fact"));
  }

  /** Say that a fact was never true, or that it ended at a time. Its history stays. */
  async retractFact(factId: string, options: RetractFactOptions = {}): Promise<void> {
    checkOptions(options, "endedAt");
    const endedAt = encodeTime(options.endedAt, "endedAt");
    await this.#connection.unary(rpc.retractFact, { scope: this.name, factId, endedAt }, options);
  }

  /** Mark a fact as active, resolved or archived. */
  async setFactStatus(
    factId: string,
    status: "active" | "resolved" | "archived",
    options: CallOptions = {},
  ): Promise<void> {
    const request = { scope: this.name, factId, status: encodeEnum(FactStatusSchema, "status", status) };
    await this.#connection.unary(rpc.setFactStatus, request, checkOptions(options));
  }

  /** Mark a commitment as done. */
  resolve(factId: string, options: CallOptions = {}): Promise<void> {
    return this.setFactStatus(factId, "resolved", options);
  }

  /** Settle a conflict in favour of its fact or of one of its rival claims, given the winner's id. */
  async settleConflict(winnerId: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.unary(rpc.settleConflict, { scope: this.name, winnerId }, checkOptions(options));
  }

  /** Erase a fact's claims, and return how many there were. Its records stay. */
  async deleteFact(factId: string, options: CallOptions = {}): Promise<number> {
    const request = { scope: this.name, factId };
    const { deleted } = await this.#connection.unary(rpc.deleteFact, request, checkOptions(options));
    return Number(deleted);
  }

  /** Work out a result from cited values. If they are unclear there is no `result`, and `unclear` says why. */
  async calculate(
    operation: Operation,
    operands: OneOrMany<Operand | Fact>,
    options: CalculateOptions = {},
  ): Promise<Calculation> {
    const { second } = checkOptions(options, "second");
    const request = {
      scope: this.name,
      operation: encodeEnum(OperationSchema, "operation", operation),
      operands: [
        ...toArray(operands).map((operand) => encodeOperand(operand, { second: false })),
        ...toArray(second).map((operand) => encodeOperand(operand, { second: true })),
      ],
    };
    const { calculation } = await this.#connection.unary(rpc.calculate, request, options);
    return decodeCalculation(requireField(calculation, "calculation"));
  }

  /**
   * Have the server's language model extract claims from the records that it has not read, and return the jobs' ids.
   */
  async extract(options: CallOptions = {}): Promise<string[]> {
    const { jobIds } = await this.#connection.unary(rpc.extractClaims, { scope: this.name }, checkOptions(options));
    return jobIds;
  }

  /** Iterate over the server's calls to language models for this scope, newest first. */
  async *modelCalls(options: CallOptions = {}): AsyncGenerator<ModelCall, void> {
    yield* this.#connection.paginate(rpc.listModelCalls, { scope: this.name }, checkOptions(options), (page) =>
      page.calls.map(decodeModelCall),
    );
  }

  /** Return each record's claims without storing anything. Throws RejectedError if any record would be rejected. */
  async #previewClaims(records: MemoryRecord[], options: CallOptions): Promise<Claim[][]> {
    const messages = records.map((record) => encodeRecordOrThrow(record).message);
    const claimsByRecord: Claim[][] = [];
    for (const batch of inBatches(messages, PREVIEW_BATCH_RECORDS)) {
      const response = await this.#connection.unary(rpc.previewClaims, { scope: this.name, records: batch }, options);
      for (const { claims, error } of response.previews) {
        if (error) throw new RejectedError({ status: "REJECTED", indexed: false, revision: 0, error });
        claimsByRecord.push(claims.map(decodeClaim));
      }
    }
    return claimsByRecord;
  }
}

async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const array: T[] = [];
  for await (const item of items) array.push(item);
  return array;
}

/** Return a text or a chat message as a record. Anything else is returned as it is, for the encoder to check. */
function messageToRecord(message: MemoryRecord | ChatMessage | string): MemoryRecord {
  if (typeof message === "string") return { text: message };
  if (typeof message !== "object" || message === null || "text" in message) return message;
  const { content, role, name } = message;
  if (typeof content !== "string") throw invalidRequest('a message needs its text in "content", or a record in "text"');
  return { text: content, speaker: name, role: role === "developer" ? "system" : role };
}
