// Quotas, rate limits, retention and usage.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { test } from "node:test";
import {
  AuthenticationError,
  InvalidRequestError,
  Outbox,
  type QuotaChanges,
  QuotaExceededError,
  RateLimitedError,
} from "../src/index.js";
import { temporaryFolder } from "./support/cleanup.js";
import { collect, notes, waitFor } from "./support/iteration.js";
import { memory, server } from "./support/server.js";

async function newTenant(quotas: QuotaChanges = {}) {
  const { name: tenant } = await memory.createTenant(`t-${randomUUID()}`);
  await memory.setQuotas(quotas, { tenant });
  const { id, secret: key } = await memory.createKey("app", {
    tenant,
    permissions: ["read", "write", "delete", "admin"],
  });
  return { tenant, id, key, client: server.connect({ key }) };
}

test("a quota refuses what would pass it, until null removes it", async () => {
  const { tenant, client } = await newTenant({ records: 1, dailySpend: 0.5 });
  await client.scope("a").remember("één", { wait: false });
  const error = await client
    .scope("a")
    .remember("two")
    .catch((thrown) => thrown);
  assert.ok(error instanceof QuotaExceededError && error.requestId && error.retryAfterMs === undefined);
  const { quotas, used } = await client.quotas();
  assert.deepEqual([quotas, used.records, used.storedBytes], [{ records: 1, dailySpend: 0.5 }, 1, 5]);
  const changes = { records: null, storedBytes: 2 ** 40, dailySpend: undefined };
  assert.deepEqual(await memory.setQuotas(changes, { tenant }), { storedBytes: 2 ** 40, dailySpend: 0.5 });
  for (const wrong of [{ records: 1.5 }, { dailySpend: "1" }, { record: 1 }]) {
    await assert.rejects(memory.setQuotas(wrong as QuotaChanges, { tenant }), InvalidRequestError);
  }
});

test("a rate limit is thrown, with its wait, if that is long or the caller cannot wait", async () => {
  for (const [requestsPerSecond, options] of [
    [0.001, {}],
    [0.02, { timeoutMs: 20_000 }],
    [0.02, { retryForMs: 0 }],
  ] as const) {
    const client = server.connect({ key: (await newTenant({ requestsPerSecond })).key, ...options });
    await client.status();
    const error = await client.status().catch((thrown) => thrown);
    assert.ok(error instanceof RateLimitedError && Number(error.retryAfterMs) > 20_000, String(error));
  }
});

test("calls, streams and an ingest wait out a rate limit, and nothing is done twice", async () => {
  const { client } = await newTenant({ requestsPerSecond: 20 });
  const scope = client.scope("a");
  async function* oneByOne() {
    for (const note of notes(3)) {
      yield note;
      await Promise.all([scope.recall(), scope.speakers()]);
    }
  }
  const making = Promise.all(Array.from({ length: 25 }, () => client.createKey()));
  const acks = await scope.ingest(oneByOne());
  await making;
  assert.deepEqual(
    acks.map(({ status, indexed }) => [status, indexed]),
    Array(3).fill(["STORED", true]),
  );
  assert.deepEqual([(await client.keys()).length, (await client.status()).recordCount], [26, 3]);
});

test("an outbox keeps what a rate limit holds up, and an edit of two calls gets through the lowest burst", async () => {
  const { tenant, client } = await newTenant({ requestsPerSecond: 0.001 });
  const outbox = Outbox.open(join(temporaryFolder(), "outbox.db"));
  const id = outbox.scope("a").remember("Held up.");
  await client.status();
  await assert.rejects(outbox.drain(client), RateLimitedError);
  await memory.setQuotas({ requestsPerSecond: 1.9 }, { tenant });
  outbox.scope("a").correctSpeaker(id, "Bo");
  outbox.start(client);
  await waitFor(() => outbox.status().pending === 0);
  await outbox.stop();
  await memory.setQuotas({ requestsPerSecond: null }, { tenant });
  assert.equal((await client.scope("a").get({ externalId: id })).speaker, "Bo");
});

test("retention is previewed, applied and audited, and a tenant is deleted whole", async () => {
  const { tenant, id, client } = await newTenant();
  const scope = client.scope("a");
  await scope.ingest([{ text: "old", time: "2001-01-01T00:00:00Z" }, { text: "new" }]);
  const settings = async () => (await collect(client.scopes())).map((info) => [info.storedBytes, info.retentionDays]);
  const { erased, kept, before } = await scope.setRetention(30, { preview: true });
  assert.deepEqual([erased, kept, before instanceof Date, await settings()], [1, 1, true, [[6, undefined]]]);
  await scope.setRetention(30);
  await assert.rejects(scope.setRetention(undefined as never), InvalidRequestError);
  assert.deepEqual(await settings(), [[3, 30]]);
  const set = (await collect(memory.audit({ tenant, scope: "a" }))).find(({ action }) => action === "retention.set");
  assert.deepEqual([set?.keyId, set?.scope, set?.count], [id, "a", 30]);
  assert.deepEqual(await scope.setRetention(null), { erased: 0, kept: 1, before: undefined });
  assert.equal(await memory.deleteTenant(tenant), 1);
  await assert.rejects(client.status(), AuthenticationError);
});

test("a model with no price has usage, and no cost", async () => {
  const { client } = await newTenant();
  await client.scope("a").remember("Count me.");
  const use = await waitFor(async () => (await collect(client.usage({ scope: "a" })))[0]);
  assert.deepEqual([use.role, use.scope, use.cost, use.promptTokens > 0], ["embedder", "a", undefined, true]);
  assert.deepEqual(await collect(client.usage({ lastDay: "2001-01-01" })), []);
});
