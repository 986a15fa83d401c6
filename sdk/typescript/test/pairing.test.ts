// Pairing links, and the certificate of `--tls auto`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import type { NetworkInterfaceInfo } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { createServer } from "node:tls";
import { inspect } from "node:util";
import { InvalidRequestError, Pairing, PermissionDeniedError, UnavailableError } from "../src/index.js";
import { findLanAddress } from "../src/pairing.js";
import { temporaryFolder } from "./support/cleanup.js";
import { freshScope, memory, Server, server } from "./support/server.js";
import { runPython } from "./support/subprocesses.js";

const AWKWARD_SCOPE = "Zoë's 100% + a&b=c/d:e ~(#1)?";

const USE_LINK = `
import sys
from quoth import Pairing
pairing = Pairing.parse(sys.argv[1])
pairing.connect().scope(pairing.scope).remember("from Python", external_id="python", wait=False)
print(pairing.link)`;

const SELF_SIGN = `
import sys
from pathlib import Path
from quoth_server.api.tls import self_signed
from quoth_server.data_folder import DataFolder
self_signed(DataFolder(Path(sys.argv[1])))`;

/** Listen with a certificate like that of `--tls auto`. No client should get past the handshake to be served. */
async function startImpostor(t: TestContext): Promise<{ address: string; ca: string }> {
  const folder = temporaryFolder();
  await runPython("-c", SELF_SIGN, folder);
  const pem = readFileSync(join(folder, "tls.pem"));
  const listener = createServer({ key: pem, cert: pem, ALPNProtocols: ["h2"] }, (socket) => socket.destroy());
  t.after(() => listener.close());
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return { address: `127.0.0.1:${(listener.address() as AddressInfo).port}`, ca: join(folder, "tls.crt") };
}

test("pairing over --tls auto", async (t) => {
  const home = new Server("--tls", "auto");
  t.after(() => home.kill());
  const [stranger] = await Promise.all([startImpostor(t), home.start()]);
  const ca = join(home.data, "tls.crt");
  const admin = home.connect({ ca, serverName: "quoth.invalid" });
  const pairing = await Pairing.create(admin, AWKWARD_SCOPE);

  await t.test("the certificate is trusted only when given, and only under its name", async () => {
    const { listener } = await admin.status();
    const certificate = pairing.certificate ?? assert.fail("no certificate");
    assert.deepEqual(listener, {
      address: home.address,
      tls: true,
      certificate,
      serverName: "quoth.invalid",
      consoleUrl: undefined,
    });
    for (const options of [{ ca }, { ca, serverName: "other.invalid" }, { serverName: "quoth.invalid" }]) {
      await assert.rejects(home.connect({ ...options, retryForMs: 0 }).status(), UnavailableError);
    }
  });

  await t.test("a link gives one scope, at whatever address the server has", async () => {
    const moved = Pairing.parse(pairing.link.replace("127.0.0.1", "localhost"));
    const device = moved.connect();
    assert.equal((await device.scope(moved.scope).remember("hello", { wait: false })).status, "STORED");
    const { key } = await device.status();
    assert.deepEqual(
      [key.name, key.permissions, key.scopes],
      ["paired device", ["read", "write", "delete"], [AWKWARD_SCOPE]],
    );
    await assert.rejects(freshScope(device).recall("hello"), PermissionDeniedError);
  });

  await t.test("another server with the same name is refused, even if ca would trust it", async () => {
    const misled = Pairing.parse(pairing.link.replace(home.address, stranger.address));
    const device = misled.connect({ ca: stranger.ca, retryForMs: 0 });
    await assert.rejects(device.status(), { reason: "UNREACHABLE", message: /self.signed certificate/ });
  });

  await t.test("Python uses a link from here, and writes it the same", async () => {
    assert.equal((await runPython("-c", USE_LINK, pairing.link)).stdout.trim(), pairing.link);
    assert.equal((await admin.scope(AWKWARD_SCOPE).get({ externalId: "python" })).text, "from Python");
  });

  await t.test("a link from quoth pair works here, and is written the same", async () => {
    const { stdout } = await runPython("-m", "quoth", "pair", "--data", home.data, "--scope", AWKWARD_SCOPE, "--json");
    const { link } = JSON.parse(stdout);
    const parsed = Pairing.parse(link);
    assert.deepEqual([parsed, parsed.link], [pairing, link]);
    assert.deepEqual((await parsed.connect().status()).key.scopes, [AWKWARD_SCOPE]);
  });

  await t.test("a wrapped link is read, and a damaged one is refused without showing its key", () => {
    const { link, key } = pairing;
    assert.equal(Pairing.parse(` ${link.replace(/.{60}/g, "$&\r\n ")}\n`).link, link);
    assert.equal(Pairing.parse(`“${link}”`).link, link);
    const cut = Array.from(link, (_, end) => link.slice(0, end));
    const altered = [link.replace(/(cert=.{40}).{8}/, "$1"), `${link}.`, link.replace(home.address, "nowhere")];
    const runTogether = link.replace(home.address, `${home.address}key=${key}`);
    for (const bad of [...cut, ...altered, runTogether, key, undefined as never]) {
      assert.throws(
        () => Pairing.parse(bad),
        (error) => error instanceof InvalidRequestError && !error.message.includes(key),
      );
    }
  });
});

test("a pairing without TLS says so, takes a name and an expiry, and does not print its key", async () => {
  const { consoleUrl, ...listener } = (await memory.status()).listener;
  assert.deepEqual(listener, { address: server.address, tls: false, certificate: undefined, serverName: undefined });
  assert.match(consoleUrl ?? "", /^http:\/\/127\.0\.0\.1:\d+$/);
  const expiresAt = new Date("2100-01-01T00:00:00Z");
  const pairing = await Pairing.create(memory, "plain", { name: "tablet", expiresAt });
  assert.equal(pairing.link, `quoth://pair?address=${server.address}&scope=plain&key=${pairing.key}&tls=0&v=1`);
  const { key } = await Pairing.parse(pairing.link).connect().status();
  assert.deepEqual([key.name, key.expiresAt], ["tablet", expiresAt]);
  assert.ok(!(inspect(pairing) + JSON.stringify(pairing)).includes(pairing.key));
  assert.equal((await Pairing.create(memory, "plain", { address: "[::1]:7" })).address, "[::1]:7");
});

test("a pattern or a malformed address is refused before any key is made", async () => {
  const before = await memory.keys();
  await assert.rejects(Pairing.create(memory, "a*"), /not one scope's name/);
  await assert.rejects(Pairing.create(memory, ""), /not one scope's name/);
  await assert.rejects(Pairing.create(memory, "a", { address: "nowhere" }), /give HOST:PORT/);
  assert.deepEqual(await memory.keys(), before);
});

test("a server on every interface is found at the one real network address, and never by a guess", () => {
  const entriesFor = (address: string, internal = false) =>
    [{ address, internal, family: address.includes(":") ? "IPv6" : "IPv4" }] as NetworkInterfaceInfo[];
  const noNetwork = { lo: entriesFor("127.0.0.1", true), eth1: entriesFor("169.254.7.7"), eth2: entriesFor("fe80::1") };
  const laptop = { ...noNetwork, docker0: entriesFor("203.0.113.1"), wlan0: entriesFor("192.0.2.5") };
  assert.equal(findLanAddress("0.0.0.0:7", laptop), "192.0.2.5:7");
  assert.equal(findLanAddress("[::]:7", laptop), "192.0.2.5:7");
  assert.equal(findLanAddress("127.0.0.1:7", laptop), "127.0.0.1:7");
  assert.throws(() => findLanAddress("0.0.0.0:7", noNetwork), /unclear; give the address, as HOST:PORT/);
  assert.throws(
    () => findLanAddress("0.0.0.0:7", { ...laptop, eth0: entriesFor("198.51.100.2") }),
    /192.0.2.5:7 or 198.51.100.2:7/,
  );
});
