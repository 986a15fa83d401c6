// Files of lines, compressed if their names end in .gz.

import { createReadStream } from "node:fs";
import { mkdtemp, open, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { constants, createGunzip, createGzip } from "node:zlib";
import { forReason, invalid } from "./errors.js";

const LINE_FEED = 0x0a;
const LINE_BYTES = 12_000_000;

/** A private file, which appears whole or not at all. */
export async function writeWhole(path: string, text: AsyncIterable<string>): Promise<void> {
  try {
    const target = await realpath(path).catch(() => path); // A link goes on leading to the file.
    if ((await stat(target).catch(() => undefined))?.isFile() === false) {
      throw invalid(`${path} is not a plain file; give a file's name`);
    }
    const scratch = await mkdtemp(join(dirname(target), ".quoth-"));
    try {
      await writeDurably(join(scratch, "draft"), text, path.endsWith(".gz"));
      await rename(join(scratch, "draft"), target);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  } catch (error) {
    throw reported("write", path, error);
  }
}

async function writeDurably(path: string, text: AsyncIterable<string>, compress: boolean): Promise<void> {
  const file = await open(path, "wx", 0o600);
  try {
    await pipeline(text, compress ? createGzip() : new PassThrough(), (bytes) => writeFile(file, bytes));
    await file.sync();
  } finally {
    await file.close();
  }
}

/** As far as the file goes, if it is cut short. Not with readline, which also ends a line at characters in its text. */
export async function* readLines(path: string): AsyncGenerator<Buffer, void> {
  const bytes = path.endsWith(".gz") ? createGunzip({ finishFlush: constants.Z_SYNC_FLUSH }) : new PassThrough();
  let parts: Buffer[] = [];
  let size = 0;
  let number = 1;
  try {
    pipeline(createReadStream(path), bytes).catch(() => {}); // Reading `bytes` throws the same.
    for await (let chunk of bytes as AsyncIterable<Buffer>) {
      for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED)) {
        yield Buffer.concat([...parts, chunk.subarray(0, end)]);
        [chunk, parts, size] = [chunk.subarray(end + 1), [], 0];
        number++;
      }
      parts.push(chunk);
      size += chunk.length;
      if (size > LINE_BYTES) throw forReason("LIMIT_EXCEEDED", `line ${number} is longer than any that export writes`);
    }
  } catch (error) {
    throw reported("read", path, error);
  }
  if (size > 0) yield Buffer.concat(parts);
}

/** Errors of the file system and of zlib have an `errno`. */
function reported(verb: string, path: string, error: unknown): unknown {
  if (!(error instanceof Error && "errno" in error)) return error;
  return forReason("LOCAL_FILE", `cannot ${verb} ${path}: ${error.message.split(",")[0]}`);
}
