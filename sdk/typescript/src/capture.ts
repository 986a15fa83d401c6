// Storing messages and saying what the rules draw from them.

import { checkOptions, flag, many } from "./arguments.js";
import type { Connection } from "./connection.js";
import * as encoding from "./encoding.js";
import { RejectedError } from "./errors.js";
import { claim } from "./fact-decoding.js";
import { asRecord } from "./fact-encoding.js";
import type { ChatMessage, Claim } from "./facts.js";
import { KnowledgeService } from "./gen/quoth/v1/knowledge_service_pb.js";
import type { CallOptions, CaptureOptions, OneOrMany } from "./options.js";
import type { MemoryRecord } from "./types.js";
import { ingest } from "./upload.js";

const PREVIEWED = 10; // Records in a message, each of which may be a megabyte.

export async function capture(
  connection: Connection,
  scope: string,
  messages: OneOrMany<MemoryRecord | ChatMessage | string>,
  options: CaptureOptions,
): Promise<Claim[]> {
  const { preview, ...call } = checkOptions(options, "preview");
  const storing = !flag(preview ?? false, "preview");
  const records = many(messages).map(asRecord);
  const found = await previews(connection, scope, records, call);
  if (!storing) return found.flat();
  return (await ingest(connection, scope, records, call)).flatMap((ack, n) => {
    if (ack.status === "REJECTED") throw new RejectedError(ack);
    return ack.recordId ? (found[n] ?? []).map((one) => ({ ...one, recordId: ack.recordId })) : [];
  });
}

/** Each record's claims. It throws if any record would be rejected. */
async function previews(
  connection: Connection,
  scope: string,
  records: MemoryRecord[],
  options: CallOptions,
): Promise<Claim[][]> {
  const messages = records.map(encoding.record).map((encoded) => {
    if ("status" in encoded) throw new RejectedError(encoded);
    return encoded.message;
  });
  const found: Claim[][] = [];
  for (let start = 0; start < messages.length; start += PREVIEWED) {
    const request = { scope, records: messages.slice(start, start + PREVIEWED) };
    const response = await connection.call(KnowledgeService.method.previewClaims, request, options);
    for (const { claims, error } of response.previews) {
      if (error) throw new RejectedError({ status: "REJECTED", indexed: false, revision: 0, error });
      found.push(claims.map(claim));
    }
  }
  return found;
}
