// Writing a scope to a file, and loading it back.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { InvalidRequestError, NotFoundError } from "../src/index.js";
import { temporaryFolder } from "./support/cleanup.js";
import { collect, notes } from "./support/iteration.js";
import { freshScope, memory } from "./support/server.js";

test("a scope comes back from a private, compressed file, whatever its text holds", async () => {
  const scope = freshScope();
  const copy = freshScope();
  const file = join(temporaryFolder(), "home.quoth.gz");
  const texts = ["one\u2028two\u0085three\r\nfour", `é${" ".repeat(17_000)}😀`];
  await scope.ingest(
    texts.map((text) => ({ text })),
    { wait: false },
  );
  assert.equal(await scope.export(file), 2);
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.match(gunzipSync(readFileSync(file)).toString(), /^\{"format": "quoth-export"/);
  assert.deepEqual(await copy.restore(file), { stored: 2, duplicate: 0, erased: 0, errors: new Map() });
  assert.equal((await copy.recall("three")).unindexed, 0);
  const records = await collect(copy.records());
  assert.deepEqual(
    records.map(({ text }) => text),
    texts,
  );
  await copy.delete(records[0]?.recordId ?? "");
  assert.deepEqual(await copy.restore(file), { stored: 0, duplicate: 1, erased: 1, errors: new Map() });
});

test("damaged lines and a missing end are named, across batches, and the rest goes in", async () => {
  const scope = freshScope();
  const copy = freshScope();
  const file = join(temporaryFolder(), "home.quoth");
  await scope.ingest(notes(2), { wait: false });
  await scope.export(file);
  const lines = readFileSync(file, "latin1").split("\n").slice(0, -2);
  const damaged = [`\xef\xbb\xbf${lines[0]}`, "\xff", ...Array(600).fill(""), "{", ...lines.slice(1)];
  const compressed = gzipSync(Buffer.from(damaged.join("\r\n"), "latin1"));
  writeFileSync(`${file}.gz`, compressed.subarray(0, -8));
  const { stored, errors } = await copy.restore(`${file}.gz`, { wait: false });
  assert.deepEqual([stored, [...errors.keys()]], [2, [2, 603, damaged.length + 1]]);
  assert.match([...errors.values()].join(), /^it is not UTF-8,.*cut short/);
});

test("an export that fails leaves the old file, and a file that is not one is refused", async () => {
  const scope = freshScope();
  const folder = temporaryFolder();
  const file = join(folder, "old.gz");
  writeFileSync(file, "the old one");
  await assert.rejects(scope.export(file), NotFoundError);
  assert.deepEqual([readdirSync(folder), readFileSync(file, "utf8")], [["old.gz"], "the old one"]);
  await assert.rejects(scope.export(folder), /not a plain file/);
  await assert.rejects(scope.export(join(folder, "no/such")), { reason: "LOCAL_FILE" });
  for (const path of [file, folder, join(folder, "absent")]) {
    await assert.rejects(scope.restore(path), { reason: "LOCAL_FILE" });
  }
  writeFileSync(join(folder, "empty"), "");
  await assert.rejects(scope.restore(join(folder, "empty")), InvalidRequestError);
  assert.ok(!(await collect(memory.scopes())).some(({ name }) => name === scope.name));
});
