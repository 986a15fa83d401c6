// Making and deleting webhooks, and reading and replaying their deliveries.

import { checkOptions, toArray } from "./arguments.js";
import { encodeEnum, encodeFilterValues, requireField, withHiddenSecret } from "./convert/values.js";
import { decodeDelivery, decodeWebhook } from "./convert/webhooks.js";
import { ChangeKindSchema } from "./gen/quoth/v1/memory_service_pb.js";
import { DeliveryStateSchema, WebhookService } from "./gen/quoth/v1/webhook_service_pb.js";
import type { Connection } from "./transport/connection.js";
import type { CallOptions } from "./types/common.js";
import type {
  CreateWebhookOptions,
  DeliveriesOptions,
  Delivery,
  NewWebhook,
  ReplayOptions,
  Webhook,
} from "./types/webhooks.js";

const rpc = WebhookService.method;

/** The methods of a Memory that are about webhooks. */
export class WebhookMethods {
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
      scopes: encodeFilterValues(scopes, "scopes"),
      kinds: encodeFilterValues(kinds, "kinds").map((kind) => encodeEnum(ChangeKindSchema, "a kind", kind)),
    };
    const response = await this.#connection.unary(rpc.createWebhook, request, options, { retry: false });
    const webhook = decodeWebhook(requireField(response.webhook, "webhook"));
    return withHiddenSecret(webhook, response.secret);
  }

  /** Return the webhooks, oldest first. */
  async webhooks(options: CallOptions = {}): Promise<Webhook[]> {
    const response = await this.#connection.unary(rpc.listWebhooks, {}, checkOptions(options));
    return response.webhooks.map(decodeWebhook);
  }

  /** Delete a webhook, with its log and all that is not yet delivered. */
  async deleteWebhook(id: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.unary(rpc.deleteWebhook, { id }, checkOptions(options));
  }

  /** Iterate over a webhook's deliveries, newest first. */
  async *deliveries(webhookId: string, options: DeliveriesOptions = {}): AsyncGenerator<Delivery, void> {
    const { state } = checkOptions(options, "state");
    const request = { webhookId, state: state == null ? undefined : encodeEnum(DeliveryStateSchema, "state", state) };
    yield* this.#connection.paginate(rpc.listDeliveries, request, options, (page) =>
      page.deliveries.map(decodeDelivery),
    );
  }

  /** Send deliveries again under the same ids, and return how many. */
  async replayDeliveries(webhookId: string, options: ReplayOptions = {}): Promise<number> {
    checkOptions(options, "ids");
    const ids = toArray(options.ids);
    if (options.ids != null && ids.length === 0) return 0; // The server would read an empty list as all that failed.

    const { replayed } = await this.#connection.unary(rpc.replayDeliveries, { webhookId, ids }, options);
    return Number(replayed);
  }
}
