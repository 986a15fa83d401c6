// Checks on what callers pass. Types do not bind JavaScript callers, and protobuf would coerce or drop a wrong value.

import { create, type DescMessage, type MessageInitShape, type MessageShape, ScalarType } from "@bufbuild/protobuf";
import { invalid } from "./errors.js";
import type { OneOrMany, RecordIds } from "./options.js";

const CALL_OPTIONS = ["signal", "timeoutMs"];

/** A message, or an error that names the field which cannot be sent as it is. Null counts as not given. */
export function build<D extends DescMessage>(schema: D, fields: MessageInitShape<D>): MessageShape<D> {
  for (const field of schema.fields) {
    const value = (fields as Record<string, unknown>)[field.localName];
    if (value == null) continue;
    if (field.fieldKind === "scalar") checkScalar(field.scalar, value, field.localName);
    if (field.fieldKind === "list" && field.listKind === "scalar") {
      for (const item of value as unknown[]) checkScalar(field.scalar, item, `each of ${field.localName}`);
    }
  }
  return create(schema, fields);
}

function checkScalar(type: ScalarType, value: unknown, field: string): void {
  if (type === ScalarType.STRING) text(value, field);
  else if (type === ScalarType.BOOL) flag(value, field);
  else if (typeof value !== "number") throw invalid(`${field} must be a number, not ${typeName(value)}`);
  else if (type === ScalarType.INT32 && (value | 0) !== value) {
    throw invalid(`${field} is ${value}; it must be a whole number within its limits`);
  }
}

/** UTF-8 has no form for half of a surrogate pair, so the encoder would silently write U+FFFD. */
export function text(value: unknown, field: string): string {
  if (typeof value !== "string") throw invalid(`${field} must be a string, not ${typeName(value)}`);
  const lone = /\p{Surrogate}/u.exec(value)?.[0].charCodeAt(0).toString(16).toUpperCase();
  if (lone)
    throw invalid(`${field} holds the lone surrogate U+${lone}, which is not valid Unicode; repair or remove it`);
  return value;
}

export function flag(value: unknown, field: string): boolean {
  if (typeof value !== "boolean") throw invalid(`${field} must be true or false, not ${typeName(value)}`);
  return value;
}

export function milliseconds(value: unknown, field: string): number {
  if (typeof value !== "number" || !(value >= 0)) throw invalid(`${field} must be a number of milliseconds, from 0`);
  return value;
}

export function many<T>(values: OneOrMany<T> | undefined): T[] {
  if (values == null) return [];
  return isIterable(values) ? [...(values as Iterable<T>)] : [values as T];
}

/** What a delete names. Every id is checked here, before any is erased. */
export function recordIds(which: OneOrMany<string> | RecordIds): Record<keyof RecordIds, string[]> {
  if (which == null) throw invalid("there are no ids to delete; give record ids, or { externalIds }");
  const given = (isPlainObject(which) && !(Symbol.iterator in which) ? which : { recordIds: which }) as RecordIds;
  checkNames(given, ["recordIds", "externalIds"]);
  const checked = (field: keyof RecordIds) => many(given[field]).map((id) => text(id, `each of ${field}`));
  return { recordIds: checked("recordIds"), externalIds: checked("externalIds") };
}

/** False for a string. */
export function isIterable(value: unknown): value is Iterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.iterator in value;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  // Not a comparison with Object.prototype, which each `vm` context has its own copy of.
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A misspelt name would otherwise be ignored, and a filter or a key would reach further than was meant. */
export function checkNames(given: unknown, known: readonly string[], what = "option"): void {
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    throw invalid(`expected an object of ${what}s, not ${typeName(given)}`);
  }
  const unknown = Object.keys(given).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw invalid(`unexpected ${what} ${quoted(unknown)}; expected ${known.toSorted().join(", ")}`);
  }
}

/** Returns the options, which may hold those of every call besides `own`. */
export function checkOptions<T>(options: T, ...own: string[]): T {
  checkNames(options, [...own, ...CALL_OPTIONS]);
  return options;
}

export function typeName(value: unknown): string {
  if (value === null) return "null";
  return typeof value === "object" ? (value.constructor?.name ?? "Object") : typeof value;
}

export function quoted(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(value.slice(0, 40)) : `a ${typeName(value)}`;
}
