// Addresses, keys, TLS, timeouts, cancellation and closing.

import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { AuthenticationError, DeadlineError, InvalidRequestError, Memory, UnavailableError } from "../src/index.js";
import { temporaryFolder } from "./support/cleanup.js";
import { collect, notes } from "./support/iteration.js";
import { closedPort, freshScope, Server, server, silentPort } from "./support/server.js";
import { runNode, runPython } from "./support/subprocesses.js";

/** Start one call of each shape: unary, paged, server stream, two-way stream and watch. */
function callsOfEveryShape(client: Memory, options = {}): Promise<unknown>[] {
  const scope = freshScope(client);
  return [
    client.status(options),
    collect(scope.records(options)),
    scope.recall("anything", options),
    scope.ingest(notes(1), options),
    scope.watch(options).next(),
  ];
}

async function assertAllReject(calls: Promise<unknown>[], expected: assert.AssertPredicate): Promise<void> {
  await Promise.all(calls.map((call) => assert.rejects(call, expected)));
}

test("a wrong or missing key is an AuthenticationError", async () => {
  await assertAllReject(callsOfEveryShape(server.connect({ key: "wrong" })), AuthenticationError);
  await assert.rejects(server.connect({ key: "" }).status(), { reason: "BAD_KEY" });
  assert.throws(() => server.connect({ key: "clé" }), AuthenticationError);
});

test("a malformed address or setting is refused at once", () => {
  for (const address of ["", "127.0.0.1", "http://127.0.0.1:1", "127.0.0.1:99999", "127.0.0.1:1/a", "a@127.0.0.1:1"]) {
    assert.throws(() => Memory.connect(address), { name: "InvalidRequestError", message: /give HOST:PORT/ });
  }
  assert.throws(() => server.connect({ timeout: 5 } as never), /unexpected option "timeout"/);
  assert.throws(() => server.connect({ retryForMs: -1 }), InvalidRequestError);
  assert.throws(() => server.connect({ ca: join(temporaryFolder(), "missing.pem") }), /cannot read the certificate/);
});

test("a server that is down is an UnavailableError that says what to do", async () => {
  const address = await closedPort();
  await assertAllReject(callsOfEveryShape(Memory.connect(address, { retryForMs: 200 })), {
    name: "UnavailableError",
    reason: "UNREACHABLE",
    message: new RegExp(`^cannot reach a Quoth server at ${address} \\(.*ECONNREFUSED.*\\); start it with quoth serve`),
  });
});

test("a server that never answers is a DeadlineError", async (t) => {
  const port = await silentPort();
  t.after(port.close);
  await assert.rejects(Memory.connect(port.address, { timeoutMs: 50 }).status(), DeadlineError);
  await assertAllReject(callsOfEveryShape(Memory.connect(port.address), { timeoutMs: 50 }), DeadlineError);
});

test("a signal cancels calls that are waiting for an answer, for a retry, or to begin", async (t) => {
  const port = await silentPort();
  t.after(port.close);
  for (const address of [port.address, await closedPort()]) {
    const client = Memory.connect(address, { retryForMs: Number.POSITIVE_INFINITY });
    await assertAllReject(callsOfEveryShape(client, { signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
  }
  await assertAllReject(callsOfEveryShape(server.connect(), { signal: AbortSignal.abort() }), { name: "AbortError" });
});

test("finished calls leave no listener on their signal", async () => {
  const { signal } = new AbortController();
  const scope = freshScope();
  await scope.ingest(notes(1), { signal });
  await scope.recall("note", { signal });
  await scope.speakers({ signal });
  await scope.watch({ signal }).return();
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("close ends the calls under way and refuses later ones", async () => {
  const client = server.connect();
  const watch = freshScope(client).watch();
  await watch.started;
  const underWay = [watch.next(), ...callsOfEveryShape(client)];
  client.close();
  client.close();
  await assertAllReject([...underWay, ...callsOfEveryShape(client)], { reason: "CLOSED" });
});

test("a process that takes its key from QUOTH_KEY and leaves streams early exits without close", async (t) => {
  const port = await silentPort();
  t.after(port.close);
  const script = `
    import { Memory } from "./src/index.ts";
    const scope = Memory.connect("${server.address}").scope("${freshScope().name}");
    await scope.ingest([{ text: "one" }, { text: "two" }]);
    for await (const change of scope.watch({ cursor: "start" })) break;
    for await (const record of scope.records()) break;
    for await (const event of scope.recallStream("one")) {
      await scope.recall("by the end of this, the rest of the other stream lies unread");
      break;
    }
    await Memory.connect("${port.address}", { tls: true }).status({ timeoutMs: 50 }).catch(() => {});
    console.log("finished");`;
  assert.deepEqual(await runNode(script), { stdout: "finished\n", stderr: "" });
});

test("TLS works with a trusted certificate, and fails plainly without one", async (t) => {
  const folder = temporaryFolder();
  await runPython("-m", "trustme", "--quiet", "--dir", folder, "--identities", "127.0.0.1");
  const secure = new Server("--tls-cert", join(folder, "server.pem"), "--tls-key", join(folder, "server.key"));
  t.after(() => secure.kill());
  await secure.start();
  const path = join(folder, "client.pem");
  for (const ca of [path, readFileSync(path), readFileSync(path, "utf8")]) {
    assert.equal((await freshScope(secure.connect({ ca })).remember("secret")).status, "STORED");
  }
  const fails = (client: Memory, message: RegExp) =>
    assert.rejects(client.status(), (error) => error instanceof UnavailableError && message.test(error.message));
  assert.ok((await secure.connect({ ca: path, serverName: "127.0.0.1" }).status()).listener.tls);
  await fails(secure.connect({ ca: path, serverName: "127.0.0.2", retryForMs: 0 }), /127\.0\.0\.2 is not in/);
  await fails(secure.connect({ tls: true, retryForMs: 0 }), /certificate.*a certificate that you trust$/);
  await fails(secure.connect({ retryForMs: 0 }), /that it does not need TLS$/);
  await fails(server.connect({ tls: true, retryForMs: 0 }), /that it uses TLS/);
});
