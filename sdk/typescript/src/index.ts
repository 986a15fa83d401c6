export type { Message } from "./chat.js";
export type { Document, Passage, Synced } from "./documents.js";
export type * from "./dynamics-types.js";
export {
  AuthenticationError,
  ConflictError,
  CursorExpiredError,
  DeadlineError,
  InvalidRequestError,
  ModelError,
  NotFoundError,
  PermissionDeniedError,
  QuotaExceededError,
  QuothError,
  RateLimitedError,
  RejectedError,
  UnavailableError,
} from "./errors.js";
export type { Restored } from "./exports.js";
export type * from "./facts.js";
export { Memory } from "./memory.js";
export type {
  AuditEvent,
  AuditOptions,
  CallStats,
  Metrics,
  MetricsOptions,
  QuotaChanges,
  QuotaOptions,
  QuotaStatus,
  Quotas,
  Usage,
  UsageOptions,
} from "./metering.js";
export type * from "./options.js";
export { Outbox } from "./outbox/outbox.js";
export type { OutboxScope } from "./outbox/scope.js";
export type * from "./outbox/types.js";
export { Pairing } from "./pairing.js";
export type { Scope } from "./scope.js";
export type * from "./types.js";
export type {
  CreateWebhookOptions,
  DeliveriesOptions,
  Delivery,
  DeliveryState,
  NewWebhook,
  ReplayOptions,
  Webhook,
} from "./webhooks.js";
