// The two SDKs share the outbox's format and its sender lock.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Sqlite from "better-sqlite3";
import { Outbox, type Scope } from "../src/index.js";
import { temporaryFolder } from "./support/cleanup.js";
import { collect } from "./support/iteration.js";
import { EMPTY_STATUS, freshOutbox } from "./support/outboxes.js";
import { Relay } from "./support/relay.js";
import { freshScope, memory, server } from "./support/server.js";
import { runPython } from "./support/subprocesses.js";

const TIME = "2026-03-02T09:30:00+01:00";

const QUEUE = `
import sys
from datetime import datetime
from quoth import Outbox
path, name, record_id = sys.argv[1:]
queue = Outbox(path).scope(name)
time = datetime.fromisoformat("${TIME}")
queue.remember("Olá 👋", speaker="s1", role="user", time=time, tags=["a"], metadata={"n": 1})
queue.correct_speaker(queue.remember("corrected", speaker="s1"), "s2")
queue.delete([record_id], external_ids=[queue.remember("deleted")])
queue.merge_speakers("s2", "s3")
queue.name_speaker("s3", "Zoë")
queue.set_owner("s1")`;

const DRAIN = `
import sys
from quoth import Memory, Outbox
Outbox(sys.argv[1]).drain(Memory.connect(sys.argv[2]))`;

async function storeEarlierRecord(scope: Scope): Promise<string> {
  return (await scope.remember("stored earlier", { wait: false })).recordId ?? "";
}

async function assertDelivered(scope: Scope): Promise<void> {
  const [first, second, ...rest] = await collect(scope.records());
  assert.deepEqual(
    [first?.text, first?.role, first?.time, first?.tags, first?.metadata],
    ["Olá 👋", "user", TIME, ["a"], { n: 1 }],
  );
  assert.deepEqual([second?.text, second?.speaker, rest], ["corrected", "Zoë", []]);
  assert.equal((await scope.speakers()).find(({ owner }) => owner)?.id, "s1");
}

function readSchema(path: string): string[] {
  const db = new Sqlite(path);
  const statements = db.prepare("SELECT sql FROM sqlite_master ORDER BY name").pluck().all();
  const marks = ["application_id", "user_version", "journal_mode"].map((name) => db.pragma(name, { simple: true }));
  db.close();
  return [...statements, ...marks].map((part) => String(part).replace(/\s+/g, " "));
}

test("a file that Python wrote is drained here, and has the same schema", async () => {
  const path = join(temporaryFolder(), "outbox.db");
  const scope = freshScope();
  await runPython("-c", QUEUE, path, scope.name, await storeEarlierRecord(scope));
  const outbox = Outbox.open(path);
  await outbox.drain(memory);
  assert.deepEqual(outbox.status(), EMPTY_STATUS);
  await assertDelivered(scope);
  assert.deepEqual(readSchema(path), readSchema(freshOutbox().outbox.path));
});

test("a file written here is drained by Python", async () => {
  const { outbox, scope, queue } = freshOutbox();
  queue.remember("Olá 👋", { speaker: "s1", role: "user", time: TIME, tags: ["a"], metadata: { n: 1 } });
  queue.correctSpeaker(queue.remember("corrected", { speaker: "s1" }), "s2");
  queue.delete({ recordIds: await storeEarlierRecord(scope), externalIds: queue.remember("deleted") });
  queue.mergeSpeakers("s2", "s3");
  queue.nameSpeaker("s3", "Zoë");
  queue.setOwner("s1");
  await runPython("-c", DRAIN, outbox.path, server.address);
  assert.deepEqual(outbox.status(), EMPTY_STATUS);
  await assertDelivered(scope);
});

test("while Python is sending, a drain here waits its turn, under any name for the file", async (t) => {
  const { outbox, queue } = freshOutbox();
  queue.remember("once");
  const alias = join(temporaryFolder(), "alias.db");
  symlinkSync(outbox.path, alias);
  const relay = await new Relay(server.address).start();
  t.after(() => relay.close());
  const sender = runPython("-c", DRAIN, outbox.path, relay.address);
  await Promise.race([relay.linked, sender]);

  const signal = AbortSignal.timeout(500);
  await assert.rejects(Outbox.open(alias).drain(memory, { signal }), { name: "TimeoutError" });
  assert.deepEqual(outbox.status(), { ...EMPTY_STATUS, pending: 1 });
  const waiting = outbox.drain(memory);
  sender.child.kill("SIGKILL");
  await Promise.all([assert.rejects(sender, { signal: "SIGKILL" }), waiting]);
  assert.deepEqual(outbox.status(), EMPTY_STATUS);
});
