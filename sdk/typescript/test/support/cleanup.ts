// Temporary folders and child processes, which are removed and killed when the tests exit.

import type { ChildProcess } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** The processes to kill at exit. */
export const runningChildren = new Set<ChildProcess>();
const folders: string[] = [];

process.on("exit", () => {
  for (const child of runningChildren) child.kill("SIGKILL");
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** Make an empty folder that is removed at exit. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "quoth-ts-"));
  folders.push(folder);
  return folder;
}
