// Runs other processes that use the SDKs, with the shared server's key.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { PACKAGE, PYTHON, server } from "./server.js";

const run = promisify(execFile);
const options = { cwd: PACKAGE, env: { ...process.env, QUOTH_KEY: server.key }, timeout: 120_000 };

/** Run a script as an ES module that may import TypeScript. The promise's `child` is the process. */
export function runNode(script: string) {
  return run(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script], options);
}

/** Run the repository's Python. The promise's `child` is the process. */
export function runPython(...args: string[]) {
  return run(PYTHON, args, options);
}
