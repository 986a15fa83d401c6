// Conversions of a request for context, of the pack that answers it, and of standing instructions.

import { create } from "@bufbuild/protobuf";
import { buildMessage, checkOptions, checkString } from "../arguments.js";
import { type Message, recentMessages } from "../chat.js";
import { invalidRequest } from "../errors.js";
import * as pb from "../gen/quoth/v1/memory_service_pb.js";
import { ReadingSchema } from "../gen/quoth/v1/recall_pb.js";
import type { OneOrMany } from "../types/common.js";
import type { ContextOptions, Instruction } from "../types/context.js";
import type { Pack } from "../types/recall.js";
import { decodePack, decodeReading, encodePackOptions, PACK_OPTIONS } from "./recall.js";
import { requireField } from "./values.js";

/** What a request for context asks, besides the caller's options. */
export interface ContextQuery {
  scopes: string[];
  messages: OneOrMany<Message>;
  budget: number | undefined;
  /** Have the server leave the evidence and the facts out of the pack. */
  promptOnly: boolean;
}

/** Check the options, and encode the request for a conversation's context. It has only the end of a long one. */
export function encodeContextRequest(query: ContextQuery, options: ContextOptions): pb.ContextRequest {
  checkOptions(options, ...PACK_OPTIONS, "resume");
  return buildMessage(pb.ContextRequestSchema, {
    ...query,
    messages: recentMessages(query.messages).map(({ role, text }) => ({ role, content: text })),
    resume: encodeResume(options.resume),
    ...encodePackOptions(options),
  });
}

function encodeResume(resume: unknown): { session: string } | undefined {
  if (resume == null || resume === false) return undefined;
  if (resume === true) return { session: "" };
  if (!resume || typeof resume !== "string") {
    throw invalidRequest("resume must be true for the latest session, or a session's name");
  }
  return { session: checkString(resume, "resume") };
}

/** Decode the pack of a Context call, which comes with no reading. */
export function decodeContext({ pack }: pb.ContextResponse): Pack {
  return decodePack(requireField(pack, "pack"), [], decodeReading(create(ReadingSchema)));
}

/** Decode a standing instruction or a pinned record. */
export function decodeInstruction({ id, text, pinned, recordId, speaker, time }: pb.Instruction): Instruction {
  return { id, text, pinned, recordId, speaker: speaker || undefined, time };
}
