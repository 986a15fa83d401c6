// What a tenant may use, what it has used, and what it has done: quotas, usage, metrics and the audit log.

import { ScalarType } from "@bufbuild/protobuf";
import { checkNames, checkOptions, many, typeName } from "./arguments.js";
import type { Connection } from "./connection.js";
import { present } from "./decoding.js";
import { invalid } from "./errors.js";
import type { ModelRole } from "./facts.js";
import * as pb from "./gen/quoth/v1/admin_service_pb.js";
import type { CallOptions, OneOrMany } from "./options.js";
import { Webhooks } from "./webhooks.js";

const rpc = pb.AdminService.method;
const QUOTA_FIELDS = pb.QuotasSchema.fields;
const QUOTA_NAMES = QUOTA_FIELDS.map((field) => field.localName);

/** A tenant's limits, or its use of them. A limit that is left out does not apply. */
export interface Quotas {
  /** Like the next, it holds for each replica by itself. */
  requestsPerSecond?: number;
  openStreams?: number;
  queuedJobs?: number;
  records?: number;
  storedBytes?: number;
  /** In a UTC day, in the currency of the server's prices. */
  dailySpend?: number;
}

/** One that is left out stays as it is, and null removes it. */
export type QuotaChanges = { [Name in keyof Quotas]?: number | null | undefined };

export interface QuotaStatus {
  quotas: Quotas;
  /** Without `requestsPerSecond`. */
  used: Quotas;
}

/** One model's work in one role, for one scope on one day. */
export interface Usage {
  /** In UTC, as YYYY-MM-DD. */
  day: string;
  /** Undefined once it has been deleted. */
  scope: string | undefined;
  role: ModelRole | "embedder";
  model: string;
  calls: number;
  promptTokens: number;
  completionTokens: number;
  /** Undefined if the model had no price, which is not to say that it was free. */
  cost: number | undefined;
}

/** Some calls that have ended. */
export interface CallStats {
  /** When the minute or the hour began. */
  time: Date;
  method: string | undefined;
  calls: number;
  errors: number;
  /** Of those that succeeded, and undefined if none was timed. */
  p50Ms: number | undefined;
  p95Ms: number | undefined;
  p99Ms: number | undefined;
}

export interface Metrics {
  /** Sixty, earliest first. */
  minutes: CallStats[];
  methods: CallStats[];
  total: CallStats;
}

export interface AuditEvent {
  id: string;
  time: Date;
  /** Such as "key.create" or "scope.export". */
  action: string;
  /** Undefined for the server itself. */
  keyId: string | undefined;
  /** Undefined once it has been deleted. Asking by its name still finds the event. */
  scope: string | undefined;
  /** The id of the key or webhook, or the name of the tenant, that it was done to. */
  subject: string | undefined;
  /** How many records or claims; for "retention.set", days. */
  count: number;
}

export interface QuotaOptions extends CallOptions {
  /** The caller's by default. Only an operator may name another. */
  tenant?: string | undefined;
}

export interface MetricsOptions extends QuotaOptions {
  /** Only these calls, by names such as "Recall". */
  methods?: OneOrMany<string> | undefined;
}

export interface AuditOptions extends QuotaOptions {
  scope?: string | undefined;
}

export interface UsageOptions extends AuditOptions {
  /** In UTC, as YYYY-MM-DD. Both days are included. */
  firstDay?: string | undefined;
  lastDay?: string | undefined;
}

/** The methods of a Memory that are about quotas, usage, metrics and the audit log. */
export class Metering extends Webhooks {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection) {
    super(connection);
    this.#connection = connection;
  }

  async quotas(options: QuotaOptions = {}): Promise<QuotaStatus> {
    const { tenant } = checkOptions(options, "tenant");
    const response = await this.#connection.call(rpc.getQuotas, { tenant }, options);
    return { quotas: quotas(response.quotas), used: quotas(response.used) };
  }

  /** Returns all that now apply. It needs an operator's key. */
  async setQuotas(changes: QuotaChanges, options: QuotaOptions = {}): Promise<Quotas> {
    const request = { tenant: checkOptions(options, "tenant").tenant, ...encoded(changes) };
    return quotas((await this.#connection.call(rpc.setQuotas, request, options)).quotas);
  }

  /** By day, scope, role and model, earliest first. */
  async *usage(options: UsageOptions = {}): AsyncGenerator<Usage, void> {
    const { firstDay, lastDay, scope, tenant } = checkOptions(options, "firstDay", "lastDay", "scope", "tenant");
    const request = { firstDay, lastDay, scope, tenant };
    yield* this.#connection.pages(rpc.listUsage, request, options, (page) => page.usage.map(usage));
  }

  /** The last hour's calls, as the replica that answers has seen them. */
  async metrics(options: MetricsOptions = {}): Promise<Metrics> {
    const { methods, tenant } = checkOptions(options, "methods", "tenant");
    const m = await this.#connection.call(rpc.getMetrics, { tenant, methods: many(methods) }, options);
    return { minutes: m.minutes.map(stats), methods: m.methods.map(stats), total: stats(present(m.total, "total")) };
  }

  /** Key, export and delete actions, newest first. */
  async *audit(options: AuditOptions = {}): AsyncGenerator<AuditEvent, void> {
    const { scope, tenant } = checkOptions(options, "scope", "tenant");
    yield* this.#connection.pages(rpc.listAudit, { scope, tenant }, options, (page) => page.events.map(event));
  }
}

function encoded(changes: QuotaChanges) {
  checkNames(changes, QUOTA_NAMES, "quota");
  const quotas: Record<string, number | bigint> = {};
  const remove: string[] = [];
  for (const { name, localName, scalar } of QUOTA_FIELDS) {
    const value = changes[localName as keyof Quotas];
    if (value === undefined) continue;
    if (value === null) remove.push(name);
    else if (typeof value !== "number") throw invalid(`${localName} must be a number or null, not ${typeName(value)}`);
    else if (scalar === ScalarType.DOUBLE) quotas[localName] = value;
    else if (Number.isSafeInteger(value)) quotas[localName] = BigInt(value);
    else throw invalid(`${localName} is ${value}; it must be a whole number, or null for no limit`);
  }
  return { quotas, remove };
}

function quotas(m: pb.Quotas | undefined): Quotas {
  const values = QUOTA_NAMES.map((name) => [name, m?.[name as keyof Quotas]] as const);
  return Object.fromEntries(values.flatMap(([name, value]) => (value === undefined ? [] : [[name, Number(value)]])));
}

function usage(m: pb.Usage): Usage {
  return {
    day: m.day,
    scope: m.scope || undefined,
    role: m.role as Usage["role"],
    model: m.model,
    calls: Number(m.calls),
    promptTokens: Number(m.promptTokens),
    completionTokens: Number(m.completionTokens),
    cost: m.cost,
  };
}

function stats({ time, method, calls, errors, p50Ms, p95Ms, p99Ms }: pb.CallStats): CallStats {
  const counts = { calls: Number(calls), errors: Number(errors) };
  return { time: new Date(time), method: method || undefined, ...counts, p50Ms, p95Ms, p99Ms };
}

function event(m: pb.AuditEvent): AuditEvent {
  return {
    id: m.id,
    time: new Date(m.time),
    action: m.action,
    keyId: m.keyId || undefined,
    scope: m.scope || undefined,
    subject: m.subject || undefined,
    count: Number(m.count),
  };
}
