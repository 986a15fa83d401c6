import { setTimeout as sleep } from "node:timers/promises";
import type { MemoryRecord } from "../src/index.js";

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const gathered: T[] = [];
  for await (const item of items) gathered.push(item);
  return gathered;
}

/** The items up to and including the first that passes. */
export async function through<T>(items: AsyncIterable<T>, last: (item: T) => boolean): Promise<T[]> {
  const gathered: T[] = [];
  for await (const item of items) {
    gathered.push(item);
    if (last(item)) break;
  }
  return gathered;
}

export function notes(count: number, from = 0): MemoryRecord[] {
  return Array.from({ length: count }, (_, n) => ({ text: `note ${from + n}` }));
}

/** A promise, and the function that fulfils it. */
export function gate(): { opened: Promise<void>; open: () => void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/** For a state that nothing announces. The test's own timeout bounds the wait. */
export async function until<T>(reached: () => T | Promise<T>): Promise<NonNullable<T>> {
  while (true) {
    const found = await reached();
    if (found) return found;
    await sleep(10);
  }
}
