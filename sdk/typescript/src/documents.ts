// Storing text files in a scope, keeping them in step with a folder, and searching them.

import { createHash } from "node:crypto";
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { basename, join, relative, sep } from "node:path";
import { buildMessage, checkOptions, checkString, describeValue, toArray } from "./arguments.js";
import { decodeDocument, decodePassage } from "./convert/documents.js";
import { encodeTime } from "./convert/values.js";
import { InvalidRequestError, invalidRequest, type QuothError } from "./errors.js";
import * as pb from "./gen/quoth/v1/document_service_pb.js";
import { type Connection, inBatches, withoutDefaultTimeout } from "./transport/connection.js";
import type { CallOptions, OneOrMany } from "./types/common.js";
import type {
  Document,
  LinesOptions,
  Passage,
  PutDocumentOptions,
  SearchDocumentsOptions,
  Synced,
  SyncOptions,
} from "./types/documents.js";

const rpc = pb.DocumentService.method;
const BATCH_DOCUMENTS = 100;
const BATCH_CHARACTERS = 1_000_000;
const DEFAULT_SUFFIXES = [".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org"];
const MAX_DOCUMENT_CHARACTERS = 2_000_000;
const MAX_BYTES_PER_CHARACTER = 4;

/** A file's text, and when the file was last changed. */
interface TextFile {
  text: string;
  modifiedAt: string;
}

/** The methods of a Scope that are about text files. */
export class DocumentMethods {
  /** The scope's name. */
  readonly name: string;
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    this.#connection = connection;
    this.name = name;
  }

  /** Make a collection hold a folder's text files and no others, and return what changed. */
  async syncDocuments(folder: string, options: SyncOptions = {}): Promise<Synced> {
    checkOptions(options, "collection", "suffixes", "encoding", "wait");
    const { suffixes = DEFAULT_SUFFIXES, encoding = "utf-8" } = options;
    const callOptions = { signal: options.signal, timeoutMs: options.timeoutMs };

    const names: string[] = [];
    for await (const name of listTextFiles(checkString(folder, "folder"), toArray(suffixes))) names.push(name);
    const collection = options.collection ?? basename(await realpath(folder));
    checkCollectionName(collection);
    const filesByPath = new Map(names.sort().map((name) => [`${collection}/${name}`, join(folder, name)]));
    const storedHashes = await this.#hashesByPath(collection, callOptions);

    if (storedHashes.size > 0 && filesByPath.size === 0) {
      throw invalidRequest(
        `${folder} has no text files, so nothing was erased; mount its drive, or remove the collection`,
      );
    }

    // Delete first, since what was a file's path may now be a folder's.
    const removed = [...storedHashes.keys()].filter((path) => !filesByPath.has(path));
    await this.deleteDocuments(removed, callOptions);
    const synced: Synced = { added: [], updated: [], removed, unchanged: 0, errors: {} };

    let batch: pb.NewDocument[] = [];
    const sendBatch = async () => {
      const errors = await this.#putDocuments(batch, options);
      for (const [index, { path }] of batch.entries()) {
        const error = errors[index];
        if (error) synced.errors[path] = error;
        else if (storedHashes.has(path)) synced.updated.push(path);
        else synced.added.push(path);
      }
      batch = [];
    };

    for (const [path, filename] of filesByPath) {
      let file: TextFile;
      try {
        file = await readTextFile(filename, encoding);
      } catch (error) {
        if (!(error instanceof InvalidRequestError)) throw error;
        synced.errors[path] = error.message;
        continue;
      }

      if (!file.text.trim()) {
        const deleted = storedHashes.has(path) ? await this.deleteDocuments(path, callOptions) : 0;
        if (deleted) synced.removed.push(path);
      } else if (sha256Hex(file.text) === storedHashes.get(path)) {
        synced.unchanged++;
      } else {
        batch.push(buildMessage(pb.NewDocumentSchema, { path, ...file }));
      }
      if (isBatchFull(batch)) await sendBatch();
    }
    if (batch.length > 0) await sendBatch();
    return synced;
  }

  /** Store one text at a path such as "notes/garden.md", in place of any that is there. */
  async putDocument(path: string, text: string, options: PutDocumentOptions = {}): Promise<void> {
    checkOptions(options, "modifiedAt", "wait");
    const modifiedAt = encodeTime(options.modifiedAt, "modifiedAt");
    const document = buildMessage(pb.NewDocumentSchema, { path, text, modifiedAt });
    const [error] = await this.#putDocuments([document], options);
    if (error) throw invalidRequest(error);
  }

  /**
   * Iterate over the documents in order of path.
   *
   * A pattern is a path, a collection or folder, the end of a path, or a glob.
   */
  async *documents(pattern?: string, options: CallOptions = {}): AsyncGenerator<Document, void> {
    const request = { scope: this.name, pattern };
    yield* this.#connection.paginate(rpc.listDocuments, request, checkOptions(options), (page) =>
      page.documents.map(decodeDocument),
    );
  }

  /** Return the text, or some lines, of each document that a pattern names. Throws NotFoundError if there is none. */
  async getDocuments(pattern: string, options: LinesOptions = {}): Promise<Passage[]> {
    const { firstLine, lastLine } = checkOptions(options, "firstLine", "lastLine");
    const request = { scope: this.name, pattern, firstLine, lastLine };
    const passages: Passage[] = [];
    const messages = this.#connection.paginate(rpc.getDocuments, request, options, (page) => page.passages);
    for await (const message of messages) {
      passages.push(decodePassage(message));
    }
    return passages;
  }

  /** Return the passages that match a query, best first. */
  async searchDocuments(query: string, options: SearchDocumentsOptions = {}): Promise<Passage[]> {
    const { limit, collection } = checkOptions(options, "limit", "collection");
    const request = { scope: this.name, query, limit, collection };
    const response = await this.#connection.unary(rpc.searchDocuments, request, options);
    return response.passages.map(decodePassage);
  }

  /** Erase documents, folders or collections by their whole paths, and return how many documents there were. */
  async deleteDocuments(paths: OneOrMany<string>, options: CallOptions = {}): Promise<number> {
    const checkedPaths = toArray(paths).map((path) => checkString(path, "each of paths"));
    let deleted = 0;
    for (const batch of inBatches(checkedPaths)) {
      const request = { scope: this.name, paths: batch };
      const response = await this.#connection.unary(rpc.deleteDocuments, request, checkOptions(options));
      deleted += Number(response.deleted);
    }
    return deleted;
  }

  /** Attach a hint to a collection, folder or file, to come along with its results. Null erases it. */
  async setHint(path: string, hint: string | null, options: CallOptions = {}): Promise<void> {
    await this.#connection.unary(rpc.setHint, { scope: this.name, path, hint: hint ?? "" }, checkOptions(options));
  }

  /** Return the SHA-256 of each document that a collection holds, by path. */
  async #hashesByPath(collection: string, options: CallOptions): Promise<Map<string, string>> {
    const hashes = new Map<string, string>();
    for await (const { path, sha256 } of this.documents(collection, options)) {
      if (path.startsWith(`${collection}/`)) hashes.set(path, sha256);
    }
    return hashes;
  }

  /** Store documents, and return an error for each, which is empty if it succeeded. */
  async #putDocuments(documents: pb.NewDocument[], options: PutDocumentOptions): Promise<string[]> {
    const request = { scope: this.name, documents, waitForIndex: options.wait ?? true };
    const { errors } = await this.#connection.unary(rpc.putDocuments, request, withoutDefaultTimeout(options));
    return errors;
  }
}

function checkCollectionName(collection: string): void {
  if (collection.includes("/") || !collection.trim()) {
    throw invalidRequest(`${describeValue(collection)} cannot name a collection; give a name without a slash`);
  }
}

function isBatchFull(batch: pb.NewDocument[]): boolean {
  const characters = batch.reduce((sum, document) => sum + document.text.length, 0);
  return batch.length === BATCH_DOCUMENTS || characters > BATCH_CHARACTERS;
}

function sha256Hex(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/**
 * Yield the relative paths of a folder's files that have one of the suffixes.
 *
 * Hidden entries, node_modules and links that lead out of `root` are left out. A folder that cannot be read throws.
 */
async function* listTextFiles(folder: string, suffixes: string[], root = folder): AsyncGenerator<string, void> {
  const dottedSuffixes = suffixes.map((suffix) => suffix.toLowerCase().replace(/^\.?/, "."));
  const entries = await readdir(folder, { withFileTypes: true }).catch((error) => {
    throw invalidRequest(`cannot read the folder ${folder}: ${error.code}`);
  });

  for (const entry of entries) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    const entryPath = join(folder, entry.name);
    if (entry.isDirectory()) {
      for await (const innerPath of listTextFiles(entryPath, suffixes, root)) yield `${entry.name}/${innerPath}`;
    } else if (dottedSuffixes.some((suffix) => entry.name.toLowerCase().endsWith(suffix))) {
      const stats = await stat(entryPath).catch(() => undefined);
      if (stats?.isFile() && !(entry.isSymbolicLink() && (await leadsOut(entryPath, root)))) yield entry.name;
    }
  }
}

/** Return whether a link's target is outside a folder, or is hidden within it. */
async function leadsOut(link: string, root: string): Promise<boolean> {
  const parts = relative(await realpath(root), await realpath(link)).split(sep);
  return parts.some((part) => part.startsWith(".")); // That of ".." too.
}

/**
 * Read a text file, or throw InvalidRequestError if it is unreadable, too long or in another encoding.
 *
 * Line ends become line feeds, as when Python reads it, so that both SDKs see the same file as unchanged.
 */
async function readTextFile(filename: string, encoding: string): Promise<TextFile> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const { size, mtime } = await stat(filename).catch(throwUnreadable);
  if (size > MAX_BYTES_PER_CHARACTER * MAX_DOCUMENT_CHARACTERS) throw tooLongError();
  const bytes = await readFile(filename).catch(throwUnreadable);

  let text: string;
  try {
    text = decoder.decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw invalidRequest(`it is not in ${encoding}; save it so, or give another encoding`);
  }
  if (text.length > MAX_DOCUMENT_CHARACTERS && [...text].length > MAX_DOCUMENT_CHARACTERS) throw tooLongError();
  return { text, modifiedAt: mtime.toISOString() };
}

function throwUnreadable(error: NodeJS.ErrnoException): never {
  throw invalidRequest(`it cannot be read: ${error.code}`);
}

function tooLongError(): QuothError {
  return invalidRequest(`it is past the limit of ${MAX_DOCUMENT_CHARACTERS.toLocaleString("en")} characters`);
}
