// Reading a Recall stream.

import { type Message, query } from "./chat.js";
import type { Connection } from "./connection.js";
import * as decoding from "./decoding.js";
import * as encoding from "./encoding.js";
import { QuothError } from "./errors.js";
import { MemoryService, type RecallResponse } from "./gen/quoth/v1/memory_service_pb.js";
import { only } from "./operation.js";
import type { OneOrMany, RecallOptions } from "./options.js";
import type { Evidence, Pack, Reading, RecallEvent } from "./types.js";

export async function* recallEvents(
  connection: Connection,
  scopes: string[],
  query: string | undefined,
  options: RecallOptions,
): AsyncGenerator<RecallEvent, void> {
  const request = encoding.recall(scopes, query, options);
  const operation = connection.begin(options);
  yield* operation.retrying(() => events(operation.stream(MemoryService.method.recall, only(request))));
}

export async function context(
  connection: Connection,
  scopes: string[],
  messages: OneOrMany<Message>,
  options: RecallOptions,
): Promise<string> {
  const asked = query(messages);
  return asked && (await finalPack(recallEvents(connection, scopes, asked, options))).prompt;
}

async function* events(responses: AsyncIterable<RecallResponse>): AsyncGenerator<RecallEvent, void> {
  let reading: Reading | undefined;
  let gathered: Evidence[] = [];
  for await (const { event } of responses) {
    if (event.case === "reading") {
      reading = decoding.reading(event.value);
      yield { type: "reading", reading };
    } else if (event.case === "evidence") {
      const evidence = event.value.evidence.map(decoding.evidence);
      gathered.push(...evidence);
      yield { type: "evidence", evidence };
    } else if (event.case === "pack") {
      yield { type: "pack", pack: decoding.pack(event.value, gathered, decoding.present(reading, "reading")) };
      gathered = [];
    }
  }
}

export async function finalPack(stream: AsyncIterable<RecallEvent>): Promise<Pack> {
  let last: RecallEvent | undefined;
  for await (const event of stream) last = event;
  if (last?.type !== "pack") throw new QuothError("the server ended a recall without a pack");
  return last.pack;
}
