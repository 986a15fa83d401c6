// A scope to a file and back. The server writes and reads the lines, so this only carries them.

import { isUtf8 } from "node:buffer";
import { build, checkOptions, flag, text } from "./arguments.js";
import { type Connection, unbounded } from "./connection.js";
import { ExportScopeRequestSchema, MemoryService } from "./gen/quoth/v1/memory_service_pb.js";
import { errorOf } from "./indexing.js";
import { readLines, writeWhole } from "./line-files.js";
import { only } from "./operation.js";
import type { CallOptions, RestoreOptions } from "./options.js";

const rpc = MemoryService.method;
const BATCH_LINES = 500;
const BATCH_BYTES = 2_000_000;

export interface Restored {
  stored: number;
  duplicate: number;
  /** Records that had been deleted from this scope, and stay so. */
  erased: number;
  /** Why lines were left out, by their numbers from 1. A file that is cut short has one after its last line. */
  errors: Map<number, string>;
}

interface Batch {
  header: string;
  /** The number in the file of the first of `lines`. */
  first: number;
  lines: string[];
}

/** After an outage it starts over. */
export async function exportScope(
  connection: Connection,
  scope: string,
  path: string,
  options: CallOptions,
): Promise<number> {
  text(path, "path");
  const request = build(ExportScopeRequestSchema, { scope });
  return connection.run(unbounded(checkOptions(options)), async (operation) => {
    let last = "";
    async function* chunks() {
      for await (const { lines } of operation.stream(rpc.exportScope, only(request))) {
        last = lines.at(-1) ?? last;
        yield lines.map((line) => `${line}\n`).join("");
      }
    }
    await writeWhole(path, chunks());
    return JSON.parse(last).records;
  });
}

export async function restoreScope(
  connection: Connection,
  scope: string,
  path: string,
  options: RestoreOptions,
): Promise<Restored> {
  const wait = flag(checkOptions(options, "wait").wait ?? true, "wait");
  const counts = { stored: 0, duplicate: 0, erased: 0 };
  const errors = new Map<number, string>();
  const jobs = new Map<string, number>();
  let ended = false;
  let next = 0;
  for await (const { header, first, lines } of batches(text(path, "path"), errors)) {
    const response = await connection.call(rpc.restoreScope, { scope, header, lines }, options);
    for (const name of ["stored", "duplicate", "erased"] as const) counts[name] += Number(response[name]);
    for (const [place, error] of Object.entries(response.errors)) errors.set(first + Number(place), error);
    for (const id of response.jobIds) jobs.set(id, jobs.get(id) ?? first);
    if (lines.some(Boolean)) ended = response.ended;
    next = first + lines.length;
  }
  if (!ended) errors.set(next, "the file is cut short before this line; what it had is stored");
  for (const [id, first] of wait ? jobs : []) {
    const error = await connection.run(unbounded(options), (operation) => errorOf(operation, id));
    if (error && !errors.has(first)) errors.set(first, `records from here on are stored, but not indexed: ${error}`);
  }
  return { ...counts, errors: new Map([...errors].sort(([a], [b]) => a - b)) };
}

/** At least one, so that the header is always checked. A line that cannot be sent goes blank, to keep the numbers. */
async function* batches(path: string, errors: Map<number, string>): AsyncGenerator<Batch, void> {
  let batch: Batch | undefined;
  let bytes = 0;
  for await (const line of readLines(path)) {
    if (!batch) {
      batch = { header: line.toString().trim(), first: 2, lines: [] }; // Trimming takes a byte order mark too.
      continue;
    }
    const number: number = batch.first + batch.lines.length;
    if (batch.lines.length === BATCH_LINES || (bytes > 0 && bytes + line.length > BATCH_BYTES)) {
      yield batch;
      batch = { header: batch.header, first: number, lines: [] };
      bytes = 0;
    }
    const readable = isUtf8(line);
    if (!readable) errors.set(number, "it is not UTF-8");
    batch.lines.push(readable ? line.toString().trim() : "");
    bytes += line.length;
  }
  yield batch ?? { header: "", first: 2, lines: [] };
}
