import { checkOptions, many } from "./arguments.js";
import type { Connection } from "./connection.js";
import { present } from "./decoding.js";
import { Documents } from "./documents.js";
import { choice, moment } from "./encoding.js";
import * as decoding from "./fact-decoding.js";
import * as encoding from "./fact-encoding.js";
import type {
  Calculation,
  Conflict,
  Entity,
  Fact,
  FactHistory,
  ModelCall,
  Neighbourhood,
  Operand,
  Operation,
  Profile,
} from "./facts.js";
import { FactKindSchema, FactStatusSchema, OperationSchema } from "./gen/quoth/v1/knowledge_pb.js";
import { KnowledgeService } from "./gen/quoth/v1/knowledge_service_pb.js";
import type {
  AssertFactOptions,
  CalculateOptions,
  CallOptions,
  CommitmentsOptions,
  CorrectFactOptions,
  EntitiesOptions,
  FactHistoryOptions,
  FactsOptions,
  NeighboursOptions,
  OneOrMany,
  ProfileOptions,
  RetractFactOptions,
  SearchFactsOptions,
} from "./options.js";

const rpc = KnowledgeService.method;

/** The methods of a Scope that are about facts. */
export class Knowledge extends Documents {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    super(connection, name);
    this.#connection = connection;
  }

  /** What held at `validAt`, going by what Quoth had been told by `knownAt`. Both are now by default. */
  async facts(options: FactsOptions = {}): Promise<Fact[]> {
    const request = { scope: this.name, filter: encoding.filter(checkOptions(options, ...encoding.FILTER_OPTIONS)) };
    return gathered(this.#connection.pages(rpc.listFacts, request, options, (page) => page.facts.map(decoding.fact)));
  }

  /** The nearest in meaning, best first. */
  async searchFacts(query: string, options: SearchFactsOptions = {}): Promise<Fact[]> {
    const { limit } = checkOptions(options, ...encoding.FILTER_OPTIONS, "limit");
    const request = { scope: this.name, query, limit, filter: encoding.filter(options) };
    return (await this.#connection.call(rpc.searchFacts, request, options)).facts.map(decoding.fact);
  }

  /** The open ones, soonest due first. */
  async commitments(options: CommitmentsOptions = {}): Promise<Fact[]> {
    const filter = encoding.filter({ ...checkOptions(options, "subject"), kind: "commitment" });
    const request = { scope: this.name, filter, byDue: true };
    return gathered(this.#connection.pages(rpc.listFacts, request, options, (page) => page.facts.map(decoding.fact)));
  }

  /** The people and things that facts name, by name. */
  async *entities(options: EntitiesOptions = {}): AsyncGenerator<Entity, void> {
    const { prefix, knownAt } = checkOptions(options, "prefix", "knownAt");
    const request = { scope: this.name, prefix, knownAt: moment(knownAt, "knownAt") };
    yield* this.#connection.pages(rpc.listEntities, request, options, (page) =>
      page.entities.map(({ name, factCount }) => ({ name, factCount: Number(factCount) })),
    );
  }

  /** The entities that share a fact with one, those most often named with it first. */
  async neighbours(entity: string, options: NeighboursOptions = {}): Promise<Neighbourhood> {
    const { limit } = checkOptions(options, ...encoding.FILTER_OPTIONS, "limit");
    const request = { scope: this.name, entity, limit, filter: encoding.filter(options) };
    const found = await this.#connection.call(rpc.getNeighbours, request, options);
    const neighbours = found.neighbours.map(({ name, facts }) => ({ name, facts: facts.map(decoding.fact) }));
    return { entity: found.entity, neighbours, more: found.more };
  }

  /** Every value that a fact's predicate has had, with all their claims and edits. */
  async factHistory(factId: string, options: FactHistoryOptions = {}): Promise<FactHistory> {
    const knownAt = moment(checkOptions(options, "knownAt").knownAt, "knownAt");
    const found = await this.#connection.call(rpc.getFactHistory, { scope: this.name, factId, knownAt }, options);
    return { facts: found.facts.map(decoding.fact), claims: found.claims.map(decoding.claim) };
  }

  /** The facts that hold now and are contested. */
  async conflicts(options: CallOptions = {}): Promise<Conflict[]> {
    const pages = this.#connection.pages(rpc.listConflicts, { scope: this.name }, checkOptions(options), (page) =>
      page.conflicts.map((one) => ({
        fact: decoding.fact(present(one.fact, "fact")),
        rivals: one.rivals.map(decoding.claim),
      })),
    );
    return gathered(pages);
  }

  /** One entity's facts as a prompt; by default the owner's. */
  async profile(entity?: string, options: ProfileOptions = {}): Promise<Profile> {
    const { budget, summarise } = checkOptions(options, ...encoding.TIME_OPTIONS, "budget", "summarise");
    const request = { scope: this.name, entity, budget, summarise, ...encoding.times(options) };
    return decoding.profile(await this.#connection.call(rpc.getProfile, request, options));
  }

  /** State a fact. What people merely say later can contest it, but not supersede it. */
  async assertFact(subject: string, predicate: string, value: string, options: AssertFactOptions = {}): Promise<Fact> {
    checkOptions(options, ...encoding.WORDING_OPTIONS, "kind", "sources", "entities", "topics", "tags");
    const request = {
      scope: this.name,
      subject,
      predicate,
      ...encoding.wording({ ...options, value }),
      kind: options.kind == null ? undefined : choice(FactKindSchema, "kind", options.kind),
      sources: many(options.sources),
      entities: many(options.entities),
      topics: many(options.topics),
      tags: many(options.tags),
    };
    return decoding.fact(present((await this.#connection.call(rpc.assertFact, request, options)).fact, "fact"));
  }

  /** Replace a fact that was wrong. What is not given stays as it was. */
  async correctFact(factId: string, options: CorrectFactOptions): Promise<Fact> {
    checkOptions(options, ...encoding.WORDING_OPTIONS, "value");
    const request = { scope: this.name, factId, ...encoding.wording(options) };
    return decoding.fact(present((await this.#connection.call(rpc.correctFact, request, options)).fact, "fact"));
  }

  /** Say that a fact was never true, or that it ended at a time. Its history stays. */
  async retractFact(factId: string, options: RetractFactOptions = {}): Promise<void> {
    const endedAt = moment(checkOptions(options, "endedAt").endedAt, "endedAt");
    await this.#connection.call(rpc.retractFact, { scope: this.name, factId, endedAt }, options);
  }

  async setFactStatus(
    factId: string,
    status: "active" | "resolved" | "archived",
    options: CallOptions = {},
  ): Promise<void> {
    const request = { scope: this.name, factId, status: choice(FactStatusSchema, "status", status) };
    await this.#connection.call(rpc.setFactStatus, request, checkOptions(options));
  }

  /** Mark a commitment as done. */
  resolve(factId: string, options: CallOptions = {}): Promise<void> {
    return this.setFactStatus(factId, "resolved", options);
  }

  /** Give the id of the conflict's fact, or of the rival that is right. */
  async settleConflict(winnerId: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.call(rpc.settleConflict, { scope: this.name, winnerId }, checkOptions(options));
  }

  /** Erase a fact's claims, and return how many there were. Its records stay. */
  async deleteFact(factId: string, options: CallOptions = {}): Promise<number> {
    const request = { scope: this.name, factId };
    return Number((await this.#connection.call(rpc.deleteFact, request, checkOptions(options))).deleted);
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
      operation: choice(OperationSchema, "operation", operation),
      operands: [
        ...many(operands).map((one) => encoding.operand(one, false)),
        ...many(second).map((one) => encoding.operand(one, true)),
      ],
    };
    const { calculation } = await this.#connection.call(rpc.calculate, request, options);
    return decoding.calculation(present(calculation, "calculation"));
  }

  /** Have the server's language model read the records that it has not. Returns the jobs' ids. */
  async extract(options: CallOptions = {}): Promise<string[]> {
    return (await this.#connection.call(rpc.extractClaims, { scope: this.name }, checkOptions(options))).jobIds;
  }

  /** Newest first. */
  async *modelCalls(options: CallOptions = {}): AsyncGenerator<ModelCall, void> {
    yield* this.#connection.pages(rpc.listModelCalls, { scope: this.name }, checkOptions(options), (page) =>
      page.calls.map(decoding.modelCall),
    );
  }
}

async function gathered<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}
