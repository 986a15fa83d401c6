import type { MemoryRecord } from "../types.js";

export type OutboxAction = "record" | "delete" | "delete_by_record_id" | "name" | "merge" | "owner" | "correct";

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

export interface OutboxStatus {
  pending: number;
  rejected: number;
  /** Why the last attempt to send what is pending failed. */
  error: string | undefined;
  /** That error's `reason`, such as UNREACHABLE or BAD_KEY. */
  reason: string | undefined;
}
