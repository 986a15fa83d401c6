import { createHash } from "node:crypto";
import { realpath } from "node:fs/promises";
import { basename, join } from "node:path";
import { build, checkOptions, many, quoted, text } from "./arguments.js";
import { type Connection, PAGE, unbounded } from "./connection.js";
import { present } from "./decoding.js";
import { moment } from "./encoding.js";
import { InvalidRequestError, invalid } from "./errors.js";
import { readText, SUFFIXES, textFiles } from "./folders.js";
import * as pb from "./gen/quoth/v1/document_service_pb.js";
import type {
  CallOptions,
  LinesOptions,
  OneOrMany,
  PutDocumentOptions,
  SearchDocumentsOptions,
  SyncOptions,
} from "./options.js";

const rpc = pb.DocumentService.method;
const BATCH = 100;
const BATCH_CHARACTERS = 1_000_000;

export interface Document {
  /** It begins with its collection, as in "notes/garden/beds.md". */
  path: string;
  title: string;
  lines: number;
  sha256: string;
  modifiedAt: string;
  /** Those of its collection, its folders and itself, in that order. */
  hints: string[];
}

export interface Passage {
  document: Document;
  firstLine: number;
  /** Included. Lines count from 1. */
  lastLine: number;
  text: string;
  score: number;
}

/** The paths that a sync changed. */
export interface Synced {
  added: string[];
  updated: string[];
  removed: string[];
  unchanged: number;
  /** Why each of these files was not stored or indexed. One that cannot be read keeps its earlier text. */
  errors: Record<string, string>;
}

/** The methods of a Scope that are about text files. */
export class Documents {
  readonly name: string;
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    this.#connection = connection;
    this.name = name;
  }

  /** Make a collection hold a folder's text files and no others. */
  async syncDocuments(folder: string, options: SyncOptions = {}): Promise<Synced> {
    const { suffixes = SUFFIXES, encoding = "utf-8" } = checkOptions(
      options,
      "collection",
      "suffixes",
      "encoding",
      "wait",
    );
    const call = { signal: options.signal, timeoutMs: options.timeoutMs };
    const names: string[] = [];
    for await (const name of textFiles(text(folder, "folder"), many(suffixes))) names.push(name);
    const collection = options.collection ?? basename(await realpath(folder));
    if (collection.includes("/") || !collection.trim()) {
      throw invalid(`${quoted(collection)} cannot name a collection; give a name without a slash`);
    }
    const files = new Map(names.sort().map((name) => [`${collection}/${name}`, join(folder, name)]));
    const stored = new Map<string, string>();
    for await (const { path, sha256 } of this.documents(collection, call)) {
      if (path.startsWith(`${collection}/`)) stored.set(path, sha256);
    }
    const removed = [...stored.keys()].filter((path) => !files.has(path));
    const synced: Synced = { added: [], updated: [], removed, unchanged: 0, errors: {} };
    await this.deleteDocuments(removed, call); // First, since a file's path may now be a folder's.

    const batch: pb.NewDocument[] = [];
    const send = async () => {
      const errors = batch.length ? await this.#put(batch, options) : [];
      for (const [n, { path }] of batch.splice(0).entries()) {
        if (errors[n]) synced.errors[path] = errors[n];
        else (stored.has(path) ? synced.updated : synced.added).push(path);
      }
    };
    for (const [path, file] of files) {
      const read = await readText(file, encoding).catch((error) => {
        if (!(error instanceof InvalidRequestError)) throw error;
        synced.errors[path] = error.message;
      });
      if (!read) continue;
      if (!read.text.trim()) {
        if (stored.has(path) && (await this.deleteDocuments(path, call))) removed.push(path);
      } else if (createHash("sha256").update(read.text).digest("hex") === stored.get(path)) synced.unchanged++;
      else batch.push(build(pb.NewDocumentSchema, { path, ...read }));
      if (batch.length === BATCH || batch.reduce((sum, one) => sum + one.text.length, 0) > BATCH_CHARACTERS)
        await send();
    }
    await send();
    return synced;
  }

  /** Store one text at a path such as "notes/garden.md", in place of any that is there. */
  async putDocument(path: string, text: string, options: PutDocumentOptions = {}): Promise<void> {
    const modifiedAt = moment(checkOptions(options, "modifiedAt", "wait").modifiedAt, "modifiedAt");
    const [error] = await this.#put([build(pb.NewDocumentSchema, { path, text, modifiedAt })], options);
    if (error) throw invalid(error);
  }

  /** By path. A pattern is a path, a collection or folder, the end of a path, or a glob. */
  async *documents(pattern?: string, options: CallOptions = {}): AsyncGenerator<Document, void> {
    const request = { scope: this.name, pattern };
    yield* this.#connection.pages(rpc.listDocuments, request, checkOptions(options), (page) =>
      page.documents.map(document),
    );
  }

  /** The text, or some lines, of each document that a pattern names. Throws NotFoundError if there is none. */
  async getDocuments(pattern: string, options: LinesOptions = {}): Promise<Passage[]> {
    const { firstLine, lastLine } = checkOptions(options, "firstLine", "lastLine");
    const request = { scope: this.name, pattern, firstLine, lastLine };
    const found: Passage[] = [];
    for await (const one of this.#connection.pages(rpc.getDocuments, request, options, (page) => page.passages)) {
      found.push(passage(one));
    }
    return found;
  }

  /** Best first. */
  async searchDocuments(query: string, options: SearchDocumentsOptions = {}): Promise<Passage[]> {
    const { limit, collection } = checkOptions(options, "limit", "collection");
    const request = { scope: this.name, query, limit, collection };
    return (await this.#connection.call(rpc.searchDocuments, request, options)).passages.map(passage);
  }

  /** Erase documents, folders or collections by their whole paths, and return how many documents there were. */
  async deleteDocuments(paths: OneOrMany<string>, options: CallOptions = {}): Promise<number> {
    const all = many(paths).map((path) => text(path, "each of paths"));
    let deleted = 0;
    for (let start = 0; start < all.length; start += PAGE) {
      const request = { scope: this.name, paths: all.slice(start, start + PAGE) };
      deleted += Number((await this.#connection.call(rpc.deleteDocuments, request, checkOptions(options))).deleted);
    }
    return deleted;
  }

  /** Attach a hint to a collection, folder or file, to come along with its results. Null erases it. */
  async setHint(path: string, hint: string | null, options: CallOptions = {}): Promise<void> {
    await this.#connection.call(rpc.setHint, { scope: this.name, path, hint: hint ?? "" }, checkOptions(options));
  }

  async #put(documents: pb.NewDocument[], options: PutDocumentOptions): Promise<string[]> {
    const request = { scope: this.name, documents, waitForIndex: options.wait ?? true };
    return (await this.#connection.call(rpc.putDocuments, request, unbounded(options))).errors;
  }
}

function document({ path, title, lines, sha256, modifiedAt, hints }: pb.Document): Document {
  return { path, title, lines, sha256, modifiedAt, hints };
}

function passage({ document: whole, firstLine, lastLine, text, score }: pb.Passage): Passage {
  return { document: document(present(whole, "document")), firstLine, lastLine, text, score };
}
