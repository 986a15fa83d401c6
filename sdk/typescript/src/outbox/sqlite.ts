// better-sqlite3, which is optional and so is loaded only once an outbox is opened.

import { createRequire } from "node:module";
import type Sqlite from "better-sqlite3";
import { QuothError } from "../errors.js";

export type Database = Sqlite.Database;

let driver: typeof Sqlite | undefined;

export function sqlite(): typeof Sqlite {
  driver ??= load();
  return driver;
}

function load(): typeof Sqlite {
  try {
    const loaded: typeof Sqlite = createRequire(import.meta.url)("better-sqlite3");
    new loaded(":memory:").close(); // Its native part is not loaded until then.
    return loaded;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const problem =
      code === "MODULE_NOT_FOUND"
        ? "is not installed; run npm install better-sqlite3@12"
        : `cannot be loaded (${message.split("\n")[0]}); run npm rebuild better-sqlite3`;
    throw new QuothError(`an outbox needs the package better-sqlite3, which ${problem}`, "MISSING_EXTRA");
  }
}
