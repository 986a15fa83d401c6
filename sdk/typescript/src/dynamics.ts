// How a memory changes with use and time: strength, summaries, the archive and feedback.

import { build, checkOptions, flag, many, text } from "./arguments.js";
import { type Connection, PAGE, unbounded } from "./connection.js";
import { present, summary } from "./decoding.js";
import * as decoding from "./dynamics-decoding.js";
import type { Consolidation, Inspection, Strength } from "./dynamics-types.js";
import { moment } from "./encoding.js";
import { invalid } from "./errors.js";
import { DynamicsService, ForgetRequestSchema, type InspectRequest } from "./gen/quoth/v1/dynamics_service_pb.js";
import { Knowledge } from "./knowledge.js";
import { type Operation, only } from "./operation.js";
import type {
  CallOptions,
  ConsolidateOptions,
  FeedbackOptions,
  ForgetOptions,
  InspectOptions,
  Records,
} from "./options.js";
import type { Summary } from "./types.js";

const rpc = DynamicsService.method;
const VERDICTS = ["helpful", "wrong", "stale", "withdrawn"] as const;

/** The methods of a Scope that are about use and time. */
export class Dynamics extends Knowledge {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    super(connection, name);
    this.#connection = connection;
  }

  /** A record's strength, links, facts, summary and feedback. It does not count as a use. */
  async inspect(recordId: string, options: InspectOptions = {}): Promise<Inspection> {
    return decoding.inspection(await this.#inspect({ case: "recordId", value: text(recordId, "recordId") }, options));
  }

  async inspectFact(factId: string, options: InspectOptions = {}): Promise<Strength> {
    const { strength } = await this.#inspect({ case: "factId", value: text(factId, "factId") }, options);
    return decoding.strength(present(strength, "strength"));
  }

  /**
   * Have forgetting spare records, and return how many were not pinned already.
   *
   * Like the next three, it sends 1,000 ids at a time. An unknown one throws NotFoundError, and only the batches
   * before its own are applied.
   */
  pin(records: Records, options: CallOptions = {}): Promise<number> {
    return this.#mark(records, { pinned: true }, options);
  }

  unpin(records: Records, options: CallOptions = {}): Promise<number> {
    return this.#mark(records, { pinned: false }, options);
  }

  /** Leave records out of any recall that lacks `includeArchived`, and return how many were not archived already. */
  archive(records: Records, options: CallOptions = {}): Promise<number> {
    return this.#mark(records, { archived: true }, options);
  }

  unarchive(records: Records, options: CallOptions = {}): Promise<number> {
    return this.#mark(records, { archived: false }, options);
  }

  /** Link the records that are new since the last time, and write the summaries that they change. */
  async consolidate(options: ConsolidateOptions = {}): Promise<Consolidation> {
    const request = { scope: this.name, preview: checkOptions(options, "preview").preview };
    return decoding.consolidation(await this.#connection.call(rpc.consolidate, request, unbounded(options)));
  }

  /** The last written first. */
  async *summaries(options: CallOptions = {}): AsyncGenerator<Summary, void> {
    yield* this.#connection.pages(rpc.listSummaries, { scope: this.name }, checkOptions(options), (page) =>
      page.summaries.map(summary),
    );
  }

  /** The ids of the records that have faded, in order of arrival. Only with `dryRun: false` are they archived. */
  async forget(options: ForgetOptions = {}): Promise<string[]> {
    const preview = flag(checkOptions(options, "dryRun", "asOf").dryRun ?? true, "dryRun");
    const request = build(ForgetRequestSchema, { scope: this.name, preview, asOf: moment(options.asOf, "asOf") });
    const attempt = async (operation: Operation) => {
      const ids: string[] = [];
      for await (const { recordIds } of operation.stream(rpc.forget, only(request))) ids.push(...recordIds);
      return ids;
    };
    // A second real attempt would leave out whatever the first had archived.
    return this.#connection.run(preview ? options : unbounded(options), attempt, { retry: preview });
  }

  /** Bring back what the latest `forget` archived, and return how many records. Again, it undoes the one before. */
  async undoForget(options: CallOptions = {}): Promise<number> {
    checkOptions(options);
    const { restored } = await this.#connection.call(rpc.undoForget, { scope: this.name }, options, { retry: false });
    return Number(restored);
  }

  /** Say what up to 100 records were worth as evidence for a query. A later verdict replaces an earlier one. */
  async feedback(query: string, options: FeedbackOptions): Promise<void> {
    checkOptions(options, ...VERDICTS, "askedAt");
    const request = {
      scope: this.name,
      query,
      askedAt: moment(options.askedAt ?? new Date(), "askedAt"),
      ...Object.fromEntries(VERDICTS.map((verdict) => [verdict, idsOf(options[verdict], verdict)])),
    };
    await this.#connection.call(rpc.giveFeedback, request, options);
  }

  #inspect(id: InspectRequest["id"], options: InspectOptions) {
    const asOf = moment(checkOptions(options, "asOf").asOf, "asOf");
    return this.#connection.call(rpc.inspect, { scope: this.name, id, asOf }, options);
  }

  async #mark(
    records: Records,
    marks: { pinned: boolean } | { archived: boolean },
    options: CallOptions,
  ): Promise<number> {
    checkOptions(options);
    if (records == null) throw invalid("records is missing; give one id or several");
    const ids = idsOf(records, "records");
    let changed = 0;
    for (let start = 0; start < ids.length; start += PAGE) {
      const request = { scope: this.name, recordIds: ids.slice(start, start + PAGE), ...marks };
      changed += Number((await this.#connection.call(rpc.markRecords, request, options)).changed);
    }
    return changed;
  }
}

/** Each id once, since a pack may quote a record twice. */
function idsOf(records: Records | undefined, field: string): string[] {
  const ids = many(records).map((one) => {
    const id = typeof one === "string" ? one : one?.recordId;
    if (typeof id !== "string") throw invalid(`each of ${field} must be a record's id, or have a recordId`);
    return text(id, `each of ${field}`);
  });
  return [...new Set(ids)];
}
