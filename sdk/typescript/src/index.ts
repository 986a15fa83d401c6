export {
  AuthenticationError,
  ConflictError,
  CursorExpiredError,
  DeadlineError,
  InvalidRequestError,
  ModelError,
  NotFoundError,
  PermissionDeniedError,
  QuothError,
  RejectedError,
  UnavailableError,
} from "./errors.js";
export type * from "./facts.js";
export { Memory } from "./memory.js";
export type * from "./options.js";
export { Outbox } from "./outbox/outbox.js";
export type { OutboxScope } from "./outbox/scope.js";
export type * from "./outbox/types.js";
export { Pairing } from "./pairing.js";
export type { Scope } from "./scope.js";
export type * from "./types.js";
