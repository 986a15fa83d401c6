// Conversions of webhooks and deliveries from proto messages.

import { ChangeKindSchema } from "../gen/quoth/v1/memory_service_pb.js";
import * as pb from "../gen/quoth/v1/webhook_service_pb.js";
import type { ChangeKind } from "../types/records.js";
import type { Delivery, Webhook } from "../types/webhooks.js";
import { decodeEnum, decodeOptionalTime } from "./values.js";

/** Decode a webhook. */
export function decodeWebhook({ id, url, scopes, kinds, createdAt }: pb.Webhook): Webhook {
  const kindNames = kinds.map((kind) => decodeEnum<ChangeKind>(ChangeKindSchema, kind));
  return { id, url, scopes, kinds: kindNames, createdAt: new Date(createdAt) };
}

/** Decode a delivery. */
export function decodeDelivery(message: pb.Delivery): Delivery {
  return {
    id: message.id,
    state: decodeEnum(pb.DeliveryStateSchema, message.state),
    body: message.body,
    attempts: message.attempts,
    error: message.error || undefined,
    createdAt: new Date(message.createdAt),
    nextAttemptAt: decodeOptionalTime(message.nextAttemptAt),
  };
}
