// What a tenant may use, what it has used, and what it has done: quotas, usage, metrics and the audit log.

import { checkOptions, toArray } from "./arguments.js";
import { decodeAuditEvent, decodeMetrics, decodeQuotas, decodeUsage, encodeQuotaChanges } from "./convert/admin.js";
import { AdminService } from "./gen/quoth/v1/admin_service_pb.js";
import type { Connection } from "./transport/connection.js";
import type {
  AuditEvent,
  AuditOptions,
  Metrics,
  MetricsOptions,
  QuotaChanges,
  QuotaOptions,
  QuotaStatus,
  Quotas,
  Usage,
  UsageOptions,
} from "./types/admin.js";
import { WebhookMethods } from "./webhooks.js";

const rpc = AdminService.method;

/** The methods of a Memory that are about quotas, usage, metrics and the audit log. */
export class MeteringMethods extends WebhookMethods {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection) {
    super(connection);
    this.#connection = connection;
  }

  /** Return a tenant's quotas, and how much of each it uses. */
  async quotas(options: QuotaOptions = {}): Promise<QuotaStatus> {
    const { tenant } = checkOptions(options, "tenant");
    const response = await this.#connection.unary(rpc.getQuotas, { tenant }, options);
    return { quotas: decodeQuotas(response.quotas), used: decodeQuotas(response.used) };
  }

  /** Change a tenant's quotas, and return all that now apply. This needs an operator's key. */
  async setQuotas(changes: QuotaChanges, options: QuotaOptions = {}): Promise<Quotas> {
    const { tenant } = checkOptions(options, "tenant");
    const request = { tenant, ...encodeQuotaChanges(changes) };
    const response = await this.#connection.unary(rpc.setQuotas, request, options);
    return decodeQuotas(response.quotas);
  }

  /** Iterate over the use of models by day, scope, role and model, earliest first. */
  async *usage(options: UsageOptions = {}): AsyncGenerator<Usage, void> {
    const { firstDay, lastDay, scope, tenant } = checkOptions(options, "firstDay", "lastDay", "scope", "tenant");
    const request = { firstDay, lastDay, scope, tenant };
    yield* this.#connection.paginate(rpc.listUsage, request, options, (page) => page.usage.map(decodeUsage));
  }

  /** Return the counts and latencies of the last hour's calls, as the replica that answers has seen them. */
  async metrics(options: MetricsOptions = {}): Promise<Metrics> {
    const { methods, tenant } = checkOptions(options, "methods", "tenant");
    const response = await this.#connection.unary(rpc.getMetrics, { tenant, methods: toArray(methods) }, options);
    return decodeMetrics(response);
  }

  /** Iterate over the audit log of key, export and delete actions, newest first. */
  async *audit(options: AuditOptions = {}): AsyncGenerator<AuditEvent, void> {
    const { scope, tenant } = checkOptions(options, "scope", "tenant");
    yield* this.#connection.paginate(rpc.listAudit, { scope, tenant }, options, (page) =>
      page.events.map(decodeAuditEvent),
    );
  }
}
