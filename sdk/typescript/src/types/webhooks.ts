// Types for webhooks and their deliveries.

import type { CallOptions, OneOrMany } from "./common.js";
import type { ChangeKind } from "./records.js";

/** A URL to which the server posts changes. */
export interface Webhook {
  id: string;
  url: string;
  /** The scopes whose changes it gets: names, or prefixes that end in "*". */
  scopes: string[];
  /** The kinds of change that it gets; empty for all. */
  kinds: ChangeKind[];
  createdAt: Date;
}

/** A webhook that has just been made, with its secret. */
export interface NewWebhook extends Webhook {
  /** The secret that signs its deliveries. Only the call that made it shows this, and `console.log` leaves it out. */
  secret: string;
}

/** How far a delivery has got. */
export type DeliveryState = "pending" | "delivered" | "failed";

/** One change on its way to one webhook. */
export interface Delivery {
  /** Its id, which is also sent as the webhook-id header. */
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

/** Options of `Memory.createWebhook`. */
export interface CreateWebhookOptions extends CallOptions {
  /** Names, or prefixes that end in "*". The caller's scopes by default. */
  scopes?: OneOrMany<string> | undefined;
  /** All by default. */
  kinds?: OneOrMany<ChangeKind> | undefined;
}

/** Options of `Memory.deliveries`. */
export interface DeliveriesOptions extends CallOptions {
  state?: DeliveryState | undefined;
}

/** Options of `Memory.replayDeliveries`. */
export interface ReplayOptions extends CallOptions {
  /** Up to 1,000 deliveries. By default, all that have failed. */
  ids?: OneOrMany<string> | undefined;
}
