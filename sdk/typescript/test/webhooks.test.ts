// Webhooks and their deliveries.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { inspect } from "node:util";
import { InvalidRequestError } from "../src/index.js";
import { collect, waitFor } from "./support/iteration.js";
import { freshScope, memory } from "./support/server.js";

test("a change is delivered, logged and replayed until its webhook is deleted", async (t) => {
  const posted: unknown[] = [];
  const receiver = createServer((request, response) => {
    posted.push(request.headers["webhook-id"]);
    response.writeHead(204, { connection: "close" }).end();
  });
  t.after(() => receiver.close());
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const scope = freshScope();
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`;
  await assert.rejects(memory.createWebhook(url, { scopes: [] }), InvalidRequestError);
  const kinds = ["stored", "scope_deleted", "marked", "summaries"] as const;
  const created = await memory.createWebhook(url, { scopes: scope.name, kinds });
  const { secret, ...hook } = created;
  assert.ok(secret.startsWith("whsec_") && !inspect(created).includes(secret));
  assert.deepEqual([await memory.webhooks(), hook.kinds], [[hook], kinds]);

  const { recordId } = await scope.remember("Tell the hook.", { wait: false });
  const delivery = await waitFor(async () => (await collect(memory.deliveries(hook.id, { state: "delivered" })))[0]);
  assert.deepEqual([JSON.parse(delivery.body).data.record_ids, delivery.attempts], [[recordId], 1]);
  assert.equal(await memory.replayDeliveries(hook.id), 0);
  assert.equal(await memory.replayDeliveries(hook.id, { ids: delivery.id }), 1);
  await waitFor(() => posted.length === 2);
  assert.deepEqual(posted, [delivery.id, delivery.id]);
  await memory.deleteWebhook(hook.id);
  assert.deepEqual(await memory.webhooks(), []);
});
