// Learning how the indexing of stored records ends, without sending them again.

import { NotFoundError } from "./errors.js";
import { JobService } from "./gen/quoth/v1/job_service_pb.js";
import type { Operation } from "./operation.js";
import type { Ack } from "./types.js";

/** One attempt to wait for the jobs of the pending acks, and to give each its final index state. */
export async function settle(operation: Operation, acks: Ack[]): Promise<void> {
  const errors = new Map<string, string>();
  for (const ack of acks) {
    if (ack.indexState !== "pending" || !ack.jobId) continue;
    const error = errors.get(ack.jobId) ?? (await errorOf(operation, ack.jobId));
    errors.set(ack.jobId, error);
    const outcome: Partial<Ack> = error
      ? { indexState: "failed", error }
      : { indexState: "done", indexed: true, jobId: undefined };
    Object.assign(ack, outcome);
  }
}

/** One attempt to wait for a job. Empty if it succeeded. */
export async function errorOf(operation: Operation, id: string): Promise<string> {
  try {
    return (await operation.unary(JobService.method.waitJob, { id })).job?.error ?? "";
  } catch (error) {
    if (error instanceof NotFoundError) return "the scope was deleted before the record was indexed";
    throw error;
  }
}
