// Small tools for iterators, promises and sample records.

import { setTimeout as sleep } from "node:timers/promises";
import type { MemoryRecord, Scope } from "../../src/index.js";

/** Return all the items of an async iterable. */
export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const collected: T[] = [];
  for await (const item of items) collected.push(item);
  return collected;
}

/** Return the items up to and including the first for which `isLast` is true. */
export async function collectThrough<T>(items: AsyncIterable<T>, isLast: (item: T) => boolean): Promise<T[]> {
  const collected: T[] = [];
  for await (const item of items) {
    collected.push(item);
    if (isLast(item)) break;
  }
  return collected;
}

/** Return the texts of a scope's records, in order of time. */
export async function storedTexts(scope: Scope): Promise<string[]> {
  const records = await collect(scope.records());
  return records.map((record) => record.text);
}

/** Return records with the texts "note 0", "note 1" and so on, counting from `from`. */
export function notes(count: number, from = 0): MemoryRecord[] {
  return Array.from({ length: count }, (_, n) => ({ text: `note ${from + n}` }));
}

/** Return a promise, and the function that fulfils it. */
export function createGate(): { opened: Promise<void>; open: () => void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/** Poll until `check` returns something truthy, and return that. The test's own timeout bounds the wait. */
export async function waitFor<T>(check: () => T | Promise<T>): Promise<NonNullable<T>> {
  while (true) {
    const result = await check();
    if (result) return result;
    await sleep(10);
  }
}
