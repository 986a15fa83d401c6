// Syncing, searching and erasing text files.

import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { InvalidRequestError, NotFoundError } from "../src/index.js";
import { collect } from "./support/iteration.js";
import { freshScope } from "./support/server.js";

test("a folder is synced as its files change, and searched with paths, lines and hints", async (t) => {
  const scope = freshScope();
  const folder = await mkdtemp(join(tmpdir(), "quoth-notes-"));
  t.after(() => rm(folder, { recursive: true }));
  await mkdir(join(folder, "house"));
  await writeFile(join(folder, "house/boiler.md"), "\ufeff# Boiler\r\nThe valve is behind the panel.\r\n");
  await writeFile(join(folder, "beans.txt"), "Sow them in May.");
  await writeFile(join(folder, ".hidden.md"), "No.");
  const sync = () => scope.syncDocuments(folder, { collection: "notes" });
  assert.deepEqual((await sync()).added, ["notes/beans.txt", "notes/house/boiler.md"]);

  await scope.setHint("notes/house", "Checked in 2024.");
  const [best] = await scope.searchDocuments("valve");
  assert.deepEqual(
    [best?.document.path, best?.document.title, best?.document.hints, best?.lastLine],
    ["notes/house/boiler.md", "Boiler", ["Checked in 2024."], 2],
  );
  assert.equal((await scope.getDocuments("*.md", { firstLine: 2 }))[0]?.text, "The valve is behind the panel.\n");

  await rm(join(folder, "beans.txt"));
  await writeFile(join(folder, "latin.md"), Buffer.from("Café", "latin1"));
  const { removed, unchanged, errors } = await sync();
  assert.deepEqual([removed, unchanged, Object.keys(errors)], [["notes/beans.txt"], 1, ["notes/latin.md"]]);
  await assert.rejects(scope.getDocuments("beans.txt"), NotFoundError);
  await assert.rejects(scope.syncDocuments(join(folder, "gone"), { collection: "notes" }), InvalidRequestError);
  assert.equal((await collect(scope.documents())).length, 1);
});

test("one text is put at a path, and erased with its collection", async () => {
  const scope = freshScope();
  await scope.putDocument("wiki/a.md", "First.", { modifiedAt: "2026-03-02T09:00:00+01:00" });
  assert.equal((await collect(scope.documents("wiki")))[0]?.modifiedAt, "2026-03-02T09:00:00+01:00");
  await assert.rejects(scope.putDocument("a.md", "No collection."), /COLLECTION\/FILE/);
  assert.equal(await scope.deleteDocuments("wiki"), 1);
});

test("a sync follows no link out of its folder, and an emptied folder erases nothing", async (t) => {
  const scope = freshScope();
  const parent = await mkdtemp(join(tmpdir(), "quoth-notes-"));
  t.after(() => rm(parent, { recursive: true }));
  const folder = join(parent, "notes");
  await mkdir(join(folder, "house"), { recursive: true });
  await writeFile(join(parent, "private.txt"), "Not for the memory.");
  await writeFile(join(folder, "beans.txt"), "Sow them in May.");
  await symlink(join(parent, "private.txt"), join(folder, "outside.txt"));
  await symlink("../beans.txt", join(folder, "house/beans.txt"));
  assert.deepEqual((await scope.syncDocuments(folder)).added, ["notes/beans.txt", "notes/house/beans.txt"]);

  await rm(folder, { recursive: true });
  await mkdir(folder);
  await assert.rejects(scope.syncDocuments(folder), /no text files, so nothing was erased/);
  assert.equal((await collect(scope.documents())).length, 2);
});
