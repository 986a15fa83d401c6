// Interrupted drains. Each ends at the worst moment: the server has stored a batch, and the client has not heard.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Memory } from "../src/index.js";
import { storedTexts } from "./support/iteration.js";
import { BACKLOG, EMPTY_STATUS, outboxWithBacklog } from "./support/outboxes.js";
import { memory, server } from "./support/server.js";
import { runNode } from "./support/subprocesses.js";

test("killing the client mid-drain loses and repeats nothing, and frees the lock", async (t) => {
  const { outbox, scope, relay, firstStored } = await outboxWithBacklog(t);
  const client = runNode(`
    import { Memory, Outbox } from "./src/index.ts";
    await Outbox.open(${JSON.stringify(outbox.path)}).drain(Memory.connect("${relay.address}"));`);
  await Promise.race([firstStored, client]);
  client.child.kill("SIGKILL");
  await assert.rejects(client, { signal: "SIGKILL" });
  assert.equal(outbox.status().pending, BACKLOG.length);

  await outbox.drain(memory);
  assert.deepEqual(outbox.status(), EMPTY_STATUS);
  assert.deepEqual(await storedTexts(scope), BACKLOG);
});

test("stopping mid-drain waits for no answer, and a record deleted on its way does not survive", async (t) => {
  const { outbox, scope, relay, firstStored } = await outboxWithBacklog(t);
  outbox.start(Memory.connect(relay.address, { key: server.key }));
  await firstStored;
  outbox.scope(scope.name).delete({ externalIds: outbox.pending()[0]?.subject });
  await outbox.stop();
  assert.deepEqual(outbox.status(), { ...EMPTY_STATUS, pending: BACKLOG.length });

  await outbox.drain(memory);
  assert.deepEqual(await storedTexts(scope), BACKLOG.slice(1));
});
