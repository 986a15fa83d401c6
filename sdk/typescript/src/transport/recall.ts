// Reads a Recall stream, as events or as its final pack.

import { decodeEvidence, decodePack, decodeReading, encodeRecallRequest } from "../convert/recall.js";
import { requireField } from "../convert/values.js";
import { QuothError } from "../errors.js";
import { MemoryService, type RecallResponse } from "../gen/quoth/v1/memory_service_pb.js";
import type { Evidence, Pack, Reading, RecallEvent, RecallOptions } from "../types/recall.js";
import { singleRequest } from "./call.js";
import type { Connection } from "./connection.js";

/** Yield the events of a recall, starting over after an outage. */
export async function* streamRecall(
  connection: Connection,
  scopes: string[],
  query: string | undefined,
  options: RecallOptions,
): AsyncGenerator<RecallEvent, void> {
  const request = encodeRecallRequest(scopes, query, options);
  const call = connection.beginCall(options);
  yield* call.streamWithRetries(() => decodeEvents(call.stream(MemoryService.method.recall, singleRequest(request))));
}

/** Read a recall's events to their end, and return the final pack. */
export async function finalPack(stream: AsyncIterable<RecallEvent>): Promise<Pack> {
  let lastEvent: RecallEvent | undefined;
  for await (const event of stream) lastEvent = event;
  if (lastEvent?.type !== "pack") throw new QuothError("the server ended a recall without a pack");
  return lastEvent.pack;
}

/** Decode the responses of one stream, giving each pack the evidence that came since the pack before it. */
async function* decodeEvents(responses: AsyncIterable<RecallResponse>): AsyncGenerator<RecallEvent, void> {
  let reading: Reading | undefined;
  let packEvidence: Evidence[] = [];
  for await (const { event } of responses) {
    if (event.case === "reading") {
      reading = decodeReading(event.value);
      yield { type: "reading", reading };
    } else if (event.case === "evidence") {
      const evidence = event.value.evidence.map(decodeEvidence);
      packEvidence.push(...evidence);
      yield { type: "evidence", evidence };
    } else if (event.case === "pack") {
      yield { type: "pack", pack: decodePack(event.value, packEvidence, requireField(reading, "reading")) };
      packEvidence = [];
    }
  }
}
