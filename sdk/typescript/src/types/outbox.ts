// Types for looking into an outbox.

import type { MemoryRecord } from "./records.js";

/** The kind of write that an outbox entry holds. */
export type OutboxAction = "record" | "delete" | "delete_by_record_id" | "name" | "merge" | "owner" | "correct";

/** One write that is waiting in an outbox, or that the server rejected. */
export interface OutboxEntry {
  id: number;
  scope: string;
  action: OutboxAction;
  /** The id of the record or the speaker that the action is about. */
  subject: string;
  /** The new name, or the other speaker. */
  value: string;
  record: MemoryRecord | undefined;
  /** Why the server rejected it, if it did. */
  error: string | undefined;
}

/** How many entries an outbox holds, and what is holding them up. */
export interface OutboxStatus {
  pending: number;
  rejected: number;
  /** Why the last attempt to send what is pending failed. */
  error: string | undefined;
  /** That error's `reason`, such as UNREACHABLE or BAD_KEY. */
  reason: string | undefined;
}
