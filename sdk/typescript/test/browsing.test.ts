// The calls that the console browses with: days, entities, sign-in links and metrics.

import assert from "node:assert/strict";
import { test } from "node:test";
import { collect } from "./support/iteration.js";
import { freshScope, memory } from "./support/server.js";

test("records are listed by their own days, and from any of them in both directions", async () => {
  const scope = freshScope();
  const times = ["2026-03-02T09:00:00Z", "2026-03-02T23:00:00-08:00", "2026-03-03T09:00:00Z"];
  const acks = await scope.ingest(times.map((time, n) => ({ text: `note ${n}`, time })));
  assert.deepEqual(await collect(scope.days({ newestFirst: true })), [
    { day: "2026-03-03", recordCount: 1 },
    { day: "2026-03-02", recordCount: 2 },
  ]);
  const start = acks[1]?.recordId;
  const listed = [{ day: "2026-03-02" }, { start }, { start, newestFirst: true }].map(async (options) =>
    (await collect(scope.records(options))).map((record) => record.text.at(-1)).join(""),
  );
  assert.deepEqual(await Promise.all(listed), ["01", "12", "10"]);
});

test("entities are listed with their counts, and have neighbours", async () => {
  const scope = freshScope();
  await scope.assertFact("Ana", "knows", "Rui", { entities: "Rui" });
  await scope.assertFact("Rui", "likes", "tea");
  assert.deepEqual(await collect(scope.entities({ prefix: "r" })), [{ name: "Rui", factCount: 2 }]);
  const { neighbours, more } = await scope.neighbours("rui", { limit: 1 });
  assert.deepEqual(
    [neighbours.map((neighbour) => [neighbour.name, neighbour.facts[0]?.predicate]), more],
    [[["Ana", "knows"]], false],
  );
});

test("a console link signs in, and the call that made it is in the metrics", async () => {
  const link = new URL((await memory.consoleLink()).link);
  assert.equal(link.origin, (await memory.status()).listener.consoleUrl);
  const body = JSON.stringify({ link: link.hash.replace("#link=", "") });
  assert.equal((await fetch(new URL("/console/session", link), { method: "POST", body })).status, 200);
  const { minutes, methods, total } = await memory.metrics({ methods: "CreateConsoleLink" });
  assert.deepEqual([minutes.length, methods[0]?.method, total.calls, total.errors], [60, "CreateConsoleLink", 1, 0]);
  assert.equal(typeof total.p95Ms, "number");
});
