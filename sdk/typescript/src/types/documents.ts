// Types for storing and searching text files.

import type { CallOptions, OneOrMany, Time } from "./common.js";

/** A stored text file, without its text. */
export interface Document {
  /** Its path, which begins with its collection, as in "notes/garden/beds.md". */
  path: string;
  title: string;
  lines: number;
  sha256: string;
  modifiedAt: string;
  /** The hints of its collection, its folders and itself, in that order. */
  hints: string[];
}

/** Some lines of a document. */
export interface Passage {
  document: Document;
  firstLine: number;
  /** The last line, which is included. Lines count from 1. */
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
  /** By path, why a file was not stored or indexed. A file that cannot be read keeps its earlier text. */
  errors: Record<string, string>;
}

/** Options of `Scope.putDocument`. */
export interface PutDocumentOptions extends CallOptions {
  /** The time of arrival by default. */
  modifiedAt?: Time | undefined;
  /** Return once indexed, which is the default, or with false once durable. */
  wait?: boolean | undefined;
}

/** Options of `Scope.syncDocuments`. */
export interface SyncOptions extends Omit<PutDocumentOptions, "modifiedAt"> {
  /** The folder's own name by default. */
  collection?: string | undefined;
  /** By default .md, .markdown, .mdx, .txt, .text, .rst and .org. */
  suffixes?: OneOrMany<string> | undefined;
  /** A label that TextDecoder knows; "utf-8" by default. */
  encoding?: string | undefined;
}

/** Options of `Scope.getDocuments`: the lines to return. */
export interface LinesOptions extends CallOptions {
  firstLine?: number | undefined;
  /** The last line, which is included. Lines count from 1. */
  lastLine?: number | undefined;
}

/** Options of `Scope.searchDocuments`. */
export interface SearchDocumentsOptions extends CallOptions {
  /** Up to 100; 10 by default. */
  limit?: number | undefined;
  collection?: string | undefined;
}
