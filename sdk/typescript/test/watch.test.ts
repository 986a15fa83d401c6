// Following a scope's changes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { AuthenticationError } from "../src/index.js";
import { collect, collectThrough } from "./support/iteration.js";
import { freshScope, memory, server } from "./support/server.js";

test("a started watch sees every later change in order, and none from before", async () => {
  const scope = freshScope();
  await scope.remember("before");
  const watch = scope.watch();
  await watch.started;
  const id = (await scope.remember("after")).recordId ?? "";
  await scope.nameSpeaker("v1", "Alice");
  await scope.delete(id);
  const changes = await collectThrough(watch, (change) => change.kind === "erased");
  assert.equal(changes.map((change) => change.kind).join(), "stored,indexed,speakers,erased");
  assert.deepEqual(changes[0]?.recordIds, [id]);
  assert.equal((await watch.next()).done, true);
});

test("a watch begins at the first change, or after a cursor", async () => {
  const scope = freshScope();
  await scope.remember("one");
  const [stored, indexed] = await collectThrough(
    scope.watch({ cursor: "start" }),
    (change) => change.kind === "indexed",
  );
  assert.equal(stored?.kind, "stored");
  assert.deepEqual(await collectThrough(scope.watch({ cursor: stored?.cursor }), () => true), [indexed]);
});

test("ending a watch ends a loop that is waiting on it, even before it has started", async () => {
  for (const waitForStart of [true, false]) {
    const watch = freshScope().watch();
    const loop = collect(watch);
    if (waitForStart) await watch.started;
    await watch.return();
    assert.deepEqual(await loop, []);
  }
});

test("a signal ends a watch with its reason", async () => {
  const controller = new AbortController();
  const watch = freshScope().watch({ signal: controller.signal });
  await watch.started;
  const loop = collect(watch);
  controller.abort(new RangeError("enough"));
  await assert.rejects(loop, RangeError);
});

test("revoking its key ends a watch", async () => {
  const key = await memory.createKey("watcher");
  const watch = freshScope(server.connect({ key: key.secret })).watch();
  await watch.started;
  await memory.revokeKey(key.id);
  await assert.rejects(collect(watch), AuthenticationError);
});
