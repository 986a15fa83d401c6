// The package as a user installs it.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { temporaryFolder } from "./support/cleanup.js";
import { PACKAGE, server } from "./support/server.js";

const run = promisify(execFile);

const PROGRAM = `
import { Memory, NotFoundError, Outbox, type Pack, type QuothError } from "quoth";

const memory = Memory.connect("${server.address}");
const scope = memory.scope("packed");
await scope.ingest([{ text: "We moved to Lisbon.", role: "user" }]);
const pack: Pack = await scope.recall("Where did we move?");
const missing = await scope.get({ externalId: "none" }).catch((error) => error instanceof NotFoundError);
console.log(pack.evidence[0]?.text, missing);
memory.close();
try {
  Outbox.open("outbox.db");
} catch (error) {
  console.log((error as QuothError).reason, (error as QuothError).message);
}

// @ts-expect-error: this compiles only if the declarations are missing or loose.
const unused = () => scope.remember("a", { role: "robot" });
`;

test("the packed tarball installs elsewhere, type-checks and runs without better-sqlite3 or ai", async () => {
  const cwd = temporaryFolder();
  await run("npm", ["pack", "--pack-destination", cwd], { cwd: PACKAGE });
  const [tarball] = readdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  writeFileSync(join(cwd, "program.ts"), PROGRAM);
  await run("npm", ["install", "--prefer-offline", "--ignore-scripts", "--no-audit", `./${tarball}`], { cwd });
  assert.deepEqual(readdirSync(join(cwd, "node_modules/quoth")).sort(), [
    "LICENSE",
    "README.md",
    "dist",
    "package.json",
  ]);

  const tsc = join(PACKAGE, "node_modules/typescript/bin/tsc");
  const flags = ["--strict", "--module", "nodenext", "--target", "es2022", "--skipDefaultLibCheck"];
  await run(process.execPath, [tsc, ...flags, "program.ts"], { cwd });
  const env = { ...process.env, QUOTH_KEY: server.key };
  const [recalled, refused] = (await run(process.execPath, ["program.js"], { cwd, env })).stdout.split("\n");
  assert.equal(recalled, "We moved to Lisbon. true");
  assert.match(refused ?? "", /^MISSING_EXTRA .*npm install better-sqlite3@12$/);
  assert.ok(!existsSync(join(cwd, "outbox.db")));
  assert.ok(!existsSync(join(cwd, "node_modules/ai")));

  const exported = await run(
    process.execPath,
    ["-e", 'import("quoth/ai").then((ai) => console.log(...Object.keys(ai)))'],
    { cwd },
  );
  assert.equal(exported.stdout, "quothMiddleware\n");
});
