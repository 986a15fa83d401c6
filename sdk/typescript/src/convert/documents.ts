// Conversions of documents and passages from proto messages.

import type * as pb from "../gen/quoth/v1/document_service_pb.js";
import type { Document, Passage } from "../types/documents.js";
import { requireField } from "./values.js";

/** Decode a document's description. */
export function decodeDocument({ path, title, lines, sha256, modifiedAt, hints }: pb.Document): Document {
  return { path, title, lines, sha256, modifiedAt, hints };
}

/** Decode some lines of a document. */
export function decodePassage({ document, firstLine, lastLine, text, score }: pb.Passage): Passage {
  return { document: decodeDocument(requireField(document, "document")), firstLine, lastLine, text, score };
}
