import { join } from "node:path";
import { type Memory, Outbox, type Scope } from "../src/index.js";
import { all } from "./iteration.js";
import { freshScope, temporaryFolder } from "./server.js";

export const EMPTY = { pending: 0, rejected: 0, error: undefined, reason: undefined };

/** A new outbox, and one new scope both in it (`queue`) and on the server (`scope`). */
export function freshOutbox(sendTo?: Memory) {
  const outbox = Outbox.open(join(temporaryFolder(), "device", "outbox.db"), sendTo);
  const scope = freshScope();
  return { outbox, scope, queue: outbox.scope(scope.name) };
}

export async function texts(scope: Scope): Promise<string[]> {
  return (await all(scope.records())).map((record) => record.text);
}
