// Reading a folder's text files.

import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { invalid } from "./errors.js";

export const SUFFIXES = [".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org"];

const CHARACTERS = 2_000_000;

/** Paths within it. Hidden ones and node_modules are left out. A folder that cannot be read throws. */
export async function* textFiles(folder: string, suffixes: string[]): AsyncGenerator<string, void> {
  const endings = suffixes.map((suffix) => suffix.toLowerCase().replace(/^\.?/, "."));
  const entries = await readdir(folder, { withFileTypes: true }).catch((error) => {
    throw invalid(`cannot read the folder ${folder}: ${error.code}`);
  });
  for (const entry of entries.filter(({ name }) => name[0] !== "." && name !== "node_modules")) {
    if (entry.isDirectory()) {
      for await (const inner of textFiles(join(folder, entry.name), suffixes)) yield `${entry.name}/${inner}`;
    } else if (endings.some((ending) => entry.name.toLowerCase().endsWith(ending))) {
      if ((await stat(join(folder, entry.name)).catch(() => undefined))?.isFile()) yield entry.name;
    }
  }
}

/** With line feeds for line ends, as Python reads it, so that both SDKs see a file as unchanged. */
export async function readText(file: string, encoding: string): Promise<{ text: string; modifiedAt: string }> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const unreadable = (error: NodeJS.ErrnoException) => Promise.reject(invalid(`it cannot be read: ${error.code}`));
  const { size, mtime } = await stat(file).catch(unreadable);
  const tooLong = invalid(`it is past the limit of ${CHARACTERS.toLocaleString("en")} characters`);
  if (size > 4 * CHARACTERS) throw tooLong;
  const bytes = await readFile(file).catch(unreadable);
  let text: string;
  try {
    text = decoder.decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw invalid(`it is not in ${encoding}; save it so, or give another encoding`);
  }
  if (text.length > CHARACTERS && [...text].length > CHARACTERS) throw tooLong;
  return { text, modifiedAt: mtime.toISOString() };
}
