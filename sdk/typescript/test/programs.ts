// Other processes that use the SDKs.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { PACKAGE, PYTHON, server } from "./server.js";

const run = promisify(execFile);
const options = { cwd: PACKAGE, env: { ...process.env, QUOTH_KEY: server.key }, timeout: 120_000 };

/** The result's `child` is the process. */
export function node(script: string) {
  return run(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script], options);
}

export function python(...args: string[]) {
  return run(PYTHON, args, options);
}
