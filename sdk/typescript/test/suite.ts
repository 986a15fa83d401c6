// Loads every test file into one process, so that they share a server.

import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { describe } from "node:test";
import "./support/server.js";

const testFiles = readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".test.ts"));
for (const file of testFiles) {
  await describe(basename(file, ".test.ts"), async () => {
    await import(`./${file}`);
  });
}
