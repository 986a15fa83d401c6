// Webhooks and their deliveries.

import { checkOptions, many } from "./arguments.js";
import type { Connection } from "./connection.js";
import { present, withSecret } from "./decoding.js";
import { alternatives, choice } from "./encoding.js";
import { nameOf } from "./enums.js";
import { ChangeKindSchema } from "./gen/quoth/v1/memory_service_pb.js";
import * as pb from "./gen/quoth/v1/webhook_service_pb.js";
import type { CallOptions, OneOrMany } from "./options.js";
import type { ChangeKind } from "./types.js";

const rpc = pb.WebhookService.method;

export interface Webhook {
  id: string;
  url: string;
  /** Names, or prefixes that end in "*". */
  scopes: string[];
  /** Empty for all. */
  kinds: ChangeKind[];
  createdAt: Date;
}

export interface NewWebhook extends Webhook {
  /** What it signs with. Shown only by the call that made it, and `console.log` leaves it out. */
  secret: string;
}

export type DeliveryState = "pending" | "delivered" | "failed";

/** One change on its way to one webhook. */
export interface Delivery {
  /** Also its webhook-id header. */
  id: string;
  state: DeliveryState;
  /** The JSON that is posted. */
  body: string;
  attempts: number;
  /** Why the last attempt failed. */
  error: string | undefined;
  createdAt: Date;
  nextAttemptAt: Date | undefined;
}

export interface CreateWebhookOptions extends CallOptions {
  /** Names, or prefixes that end in "*". The caller's by default. */
  scopes?: OneOrMany<string> | undefined;
  /** All by default. */
  kinds?: OneOrMany<ChangeKind> | undefined;
}

export interface DeliveriesOptions extends CallOptions {
  state?: DeliveryState | undefined;
}

export interface ReplayOptions extends CallOptions {
  /** Up to 1,000 deliveries. By default, all that have failed. */
  ids?: OneOrMany<string> | undefined;
}

/** The methods of a Memory that are about webhooks. */
export class Webhooks {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Post changes to a URL from now on. Only the result shows the `secret` that signs them. */
  async createWebhook(url: string, options: CreateWebhookOptions = {}): Promise<NewWebhook> {
    const { scopes, kinds } = checkOptions(options, "scopes", "kinds");
    const request = {
      url,
      scopes: alternatives(scopes, "scopes"),
      kinds: alternatives(kinds, "kinds").map((kind) => choice(ChangeKindSchema, "a kind", kind)),
    };
    const made = await this.#connection.call(rpc.createWebhook, request, options, { retry: false });
    return withSecret(webhook(present(made.webhook, "webhook")), made.secret);
  }

  /** Oldest first. */
  async webhooks(options: CallOptions = {}): Promise<Webhook[]> {
    return (await this.#connection.call(rpc.listWebhooks, {}, checkOptions(options))).webhooks.map(webhook);
  }

  /** End a webhook, with its log and all that is not yet delivered. */
  async deleteWebhook(id: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.call(rpc.deleteWebhook, { id }, checkOptions(options));
  }

  /** Newest first. */
  async *deliveries(webhookId: string, options: DeliveriesOptions = {}): AsyncGenerator<Delivery, void> {
    const { state } = checkOptions(options, "state");
    const request = { webhookId, state: state == null ? undefined : choice(pb.DeliveryStateSchema, "state", state) };
    yield* this.#connection.pages(rpc.listDeliveries, request, options, (page) => page.deliveries.map(delivery));
  }

  /** Send deliveries again under the same ids, and return how many. */
  async replayDeliveries(webhookId: string, options: ReplayOptions = {}): Promise<number> {
    const ids = many(checkOptions(options, "ids").ids);
    if (options.ids != null && ids.length === 0) return 0; // The wire would read it as all that have failed.
    return Number((await this.#connection.call(rpc.replayDeliveries, { webhookId, ids }, options)).replayed);
  }
}

function webhook({ id, url, scopes, kinds, createdAt }: pb.Webhook): Webhook {
  const names = kinds.map((kind) => nameOf<ChangeKind>(ChangeKindSchema, kind));
  return { id, url, scopes, kinds: names, createdAt: new Date(createdAt) };
}

function delivery(m: pb.Delivery): Delivery {
  return {
    id: m.id,
    state: nameOf(pb.DeliveryStateSchema, m.state),
    body: m.body,
    attempts: m.attempts,
    error: m.error || undefined,
    createdAt: new Date(m.createdAt),
    nextAttemptAt: m.nextAttemptAt ? new Date(m.nextAttemptAt) : undefined,
  };
}
