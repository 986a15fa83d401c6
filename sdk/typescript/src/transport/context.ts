// Makes a Context call.

import { type ContextQuery, decodeContext, encodeContextRequest } from "../convert/context.js";
import { MemoryService } from "../gen/quoth/v1/memory_service_pb.js";
import type { ContextOptions } from "../types/context.js";
import type { Pack } from "../types/recall.js";
import type { Connection } from "./connection.js";

/** Return the pack for a conversation. */
export async function fetchContext(
  connection: Connection,
  query: ContextQuery,
  options: ContextOptions,
): Promise<Pack> {
  const request = encodeContextRequest(query, options);
  return decodeContext(await connection.unary(MemoryService.method.context, request, options));
}
