import { checkOptions, flag, many, typeName } from "./arguments.js";
import type { Message } from "./chat.js";
import { Connection, unbounded } from "./connection.js";
import * as decoding from "./decoding.js";
import { tuning } from "./dynamics-decoding.js";
import type { Tuning } from "./dynamics-types.js";
import * as encoding from "./encoding.js";
import { invalid } from "./errors.js";
import { predicate } from "./fact-decoding.js";
import type { Predicate } from "./facts.js";
import { AdminService } from "./gen/quoth/v1/admin_service_pb.js";
import { DynamicsService } from "./gen/quoth/v1/dynamics_service_pb.js";
import { JobService, JobStateSchema } from "./gen/quoth/v1/job_service_pb.js";
import { KnowledgeService } from "./gen/quoth/v1/knowledge_service_pb.js";
import { MemoryService } from "./gen/quoth/v1/memory_service_pb.js";
import { Metering } from "./metering.js";
import type {
  CallOptions,
  ConnectOptions,
  ContextOptions,
  CreateKeyOptions,
  JobsOptions,
  KeysOptions,
  MintTokenOptions,
  OneOrMany,
  RecallAcrossOptions,
  SetPredicateOptions,
  TuneOptions,
} from "./options.js";
import { context, finalPack, recallEvents } from "./recall.js";
import { Scope } from "./scope.js";
import type { ConsoleLink, Job, Key, NewKey, Pack, RecallEvent, ScopeInfo, Status, Tenant } from "./types.js";

const DEFAULT_ADDRESS = "127.0.0.1:50051";
const admin = AdminService.method;
const jobs = JobService.method;
const knowledge = KnowledgeService.method;

/** A client of one server. Any number of calls may be under way on it at once. */
export class Memory extends Metering {
  readonly #connection: Connection;

  private constructor(connection: Connection) {
    super(connection);
    this.#connection = connection;
  }

  /** Use the server at HOST:PORT. Nothing is sent until the first call. */
  static connect(address: string = DEFAULT_ADDRESS, options: ConnectOptions = {}): Memory {
    return new Memory(new Connection(address, options));
  }

  /** @internal */
  static connectionOf(memory: Memory): Connection {
    if (!(memory instanceof Memory)) throw invalid(`expected a Memory, not ${typeName(memory)}`);
    return memory.#connection;
  }

  /** Calls that are under way fail with the reason CLOSED. An idle client lets the process exit without this. */
  close(): void {
    this.#connection.close();
  }

  scope(name: string): Scope {
    return new Scope(this.#connection, name);
  }

  /** The scopes that this key may read, by name. */
  async *scopes(options: CallOptions = {}): AsyncGenerator<ScopeInfo, void> {
    const method = MemoryService.method.listScopes;
    yield* this.#connection.pages(method, {}, checkOptions(options), (page) => page.scopes.map(decoding.scope));
  }

  /** Like `Scope.recall`, with the records of several scopes ranked together. */
  recall(query: string | undefined, options: RecallAcrossOptions): Promise<Pack> {
    return finalPack(this.recallStream(query, options));
  }

  async *recallStream(query: string | undefined, options: RecallAcrossOptions): AsyncGenerator<RecallEvent, void> {
    const { scopes, ...rest } = { ...options };
    yield* recallEvents(this.#connection, many(scopes), query, rest);
  }

  /** Like `Scope.prepareContext`, with the records of several scopes ranked together. */
  async prepareContext(
    messages: OneOrMany<Message>,
    budget: number | undefined,
    options: ContextOptions & Pick<RecallAcrossOptions, "scopes">,
  ): Promise<string> {
    const { scopes, ...rest } = { ...options };
    return context(this.#connection, many(scopes), messages, { ...rest, budget });
  }

  async status(options: CallOptions = {}): Promise<Status> {
    return decoding.status(await this.#connection.call(admin.getStatus, {}, checkOptions(options)));
  }

  /** The shipped predicates and the tenant's own. One that is not listed holds many values. */
  async predicates(options: CallOptions = {}): Promise<Predicate[]> {
    return (await this.#connection.call(knowledge.listPredicates, {}, checkOptions(options))).predicates.map(predicate);
  }

  /** Say whether a new value supersedes the old, in all of the tenant's scopes and for all their claims. */
  async setPredicate(name: string, options: SetPredicateOptions): Promise<void> {
    const oneValued = flag(checkOptions(options, "oneValued").oneValued, "oneValued");
    await this.#connection.call(knowledge.setPredicate, { name, oneValued }, options);
  }

  /** Refit the tenant's ranker to its feedback, and adopt the result only if it wins on feedback that was held back. */
  async tune(options: TuneOptions = {}): Promise<Tuning> {
    const { preview, reset } = checkOptions(options, "preview", "reset");
    const method = DynamicsService.method.tune;
    return tuning(await this.#connection.call(method, { preview, reset }, unbounded(options), { retry: false }));
  }

  /** Newest first. */
  async *jobs(options: JobsOptions = {}): AsyncGenerator<Job, void> {
    const { scope, state } = checkOptions(options, "scope", "state");
    const states = many(state).map((name) => encoding.choice(JobStateSchema, "state", name));
    yield* this.#connection.pages(jobs.listJobs, { scope, states }, options, (page) => page.jobs.map(decoding.job));
  }

  async job(id: string, options: CallOptions = {}): Promise<Job> {
    return decoding.job((await this.#connection.call(jobs.getJob, { id }, checkOptions(options))).job);
  }

  /** Return the job once it has succeeded, failed or been cancelled. */
  async waitJob(id: string, options: CallOptions = {}): Promise<Job> {
    return decoding.job((await this.#connection.call(jobs.waitJob, { id }, unbounded(checkOptions(options)))).job);
  }

  /** Queue a failed or cancelled job again. */
  async retryJob(id: string, options: CallOptions = {}): Promise<Job> {
    return decoding.job((await this.#connection.call(jobs.retryJob, { id }, checkOptions(options))).job);
  }

  async cancelJob(id: string, options: CallOptions = {}): Promise<Job> {
    return decoding.job((await this.#connection.call(jobs.cancelJob, { id }, checkOptions(options))).job);
  }

  /** Make a key; only the result shows its `secret`. */
  async createKey(name = "", options: CreateKeyOptions = {}): Promise<NewKey> {
    const { permissions, scopes, expiresAt, tenant } = checkOptions(
      options,
      "permissions",
      "scopes",
      "expiresAt",
      "tenant",
    );
    const rights = encoding.rights(permissions ?? ["read", "write"], scopes);
    const request = { name, tenant, expiresAt: encoding.moment(expiresAt, "expiresAt"), ...rights };
    return decoding.newKey(await this.#connection.call(admin.createKey, request, options, { retry: false }));
  }

  /** Make a short-lived token that can do at most what this key can. */
  async mintToken(options: MintTokenOptions = {}): Promise<NewKey> {
    const { permissions, scopes, ttlSeconds } = checkOptions(options, "permissions", "scopes", "ttlSeconds");
    const request = { ttlSeconds, ...encoding.rights(permissions, scopes) };
    return decoding.newKey(await this.#connection.call(admin.mintToken, request, options));
  }

  /** A link that signs one browser in to the console as this key, once, within ten minutes. */
  async consoleLink(options: CallOptions = {}): Promise<ConsoleLink> {
    const host = new URL(`http://${this.#connection.address}`).hostname.replace(/[[\]]/g, "");
    const { link, expiresAt } = await this.#connection.call(admin.createConsoleLink, { host }, checkOptions(options));
    return { link, expiresAt: new Date(expiresAt) };
  }

  async keys(options: KeysOptions = {}): Promise<Key[]> {
    const { tenant } = checkOptions(options, "tenant");
    return (await this.#connection.call(admin.listKeys, { tenant }, options)).keys.map(decoding.key);
  }

  /** End a key and its tokens, or one token. */
  async revokeKey(id: string, options: CallOptions = {}): Promise<Key> {
    return decoding.key((await this.#connection.call(admin.revokeKey, { id }, checkOptions(options))).key);
  }

  async createTenant(name: string, options: CallOptions = {}): Promise<Tenant> {
    const response = await this.#connection.call(admin.createTenant, { name }, checkOptions(options), { retry: false });
    return decoding.tenant(response.tenant);
  }

  /** Erase another tenant whole, and return how many records it had. */
  async deleteTenant(name: string, options: CallOptions = {}): Promise<number> {
    const limits = unbounded(checkOptions(options));
    return Number((await this.#connection.call(admin.deleteTenant, { name }, limits, { retry: false })).deleted);
  }

  async tenants(options: CallOptions = {}): Promise<Tenant[]> {
    return (await this.#connection.call(admin.listTenants, {}, checkOptions(options))).tenants.map(decoding.tenant);
  }
}
