// Conversions of single values that many messages share: enums, times, ids, lists and secrets.

import { randomUUID } from "node:crypto";
import { inspect, types } from "node:util";
import type { DescEnum } from "@bufbuild/protobuf";
import { checkString, describeValue, toArray, typeName } from "../arguments.js";
import { invalidRequest, QuothError } from "../errors.js";
import type { OneOrMany, Time } from "../types/common.js";

const MINUTE_MS = 60_000;

/** Return a field that the server always sets, or throw if its answer lacks the field. */
export function requireField<T>(value: T | undefined, fieldName: string): T {
  if (value === undefined) {
    throw new QuothError(`the server's answer has no ${fieldName}; check that it is a Quoth server`);
  }
  return value;
}

/** Return an enum value's name, in lower case and without its prefix. A value from a newer server is "unknown". */
export function decodeEnum<T extends string>(schema: DescEnum, number: number): T {
  return (schema.value[number]?.localName.toLowerCase() ?? "unknown") as T;
}

/** Return the number of the enum value that `decodeEnum` calls `name`, or throw an error that lists the names. */
export function encodeEnum(schema: DescEnum, field: string, name: unknown): number {
  const values = schema.values.filter((value) => value.number !== 0);
  const match = values.find((value) => value.localName.toLowerCase() === name);
  if (match) return match.number;

  const names = values.map((value) => value.localName.toLowerCase()).join(", ");
  throw invalidRequest(`${field} is ${describeValue(name)}; it must be one of ${names}`);
}

/**
 * Return a time as RFC 3339 text. Text is passed on as it is, for the server to check.
 *
 * A Date is written in local time, since the offset decides which day "yesterday" means.
 */
export function encodeTime(value: Time | undefined, field: string): string | undefined {
  if (value == null) return undefined;
  if (typeof value === "string") return checkString(value, field);
  if (!types.isDate(value)) throw invalidRequest(`${field} must be a Date or RFC 3339 text, not ${typeName(value)}`);

  const offsetMinutes = -Math.round(value.getTimezoneOffset());
  const wallClock = new Date(value.getTime() + offsetMinutes * MINUTE_MS);
  if (Number.isNaN(wallClock.getTime())) throw invalidRequest(`${field} is an invalid Date`);

  const dateAndTime = wallClock.toISOString().slice(0, -"Z".length);
  const sign = offsetMinutes < 0 ? "-" : "+";
  const hoursAndMinutes = new Date(Math.abs(offsetMinutes) * MINUTE_MS).toISOString().slice(11, 16);
  return `${dateAndTime}${sign}${hoursAndMinutes}`;
}

/** Return RFC 3339 text as a Date, or undefined if the text is empty. */
export function decodeOptionalTime(time: string): Date | undefined {
  return time ? new Date(time) : undefined;
}

/**
 * Return the values of one field of a filter as an array.
 *
 * An empty list throws, since the server would read it as "any".
 */
export function encodeFilterValues<T>(filterValues: OneOrMany<T> | undefined, field: string): T[] {
  const values = toArray(filterValues);
  if (filterValues != null && values.length === 0) {
    throw invalidRequest(`${field} is an empty list, which nothing could match; give a value, or leave it out`);
  }
  return values;
}

/** Return a new unique id. It begins with the time, so that the database appends to its index of ids. */
export function newId(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  const random = randomUUID().replaceAll("-", "").slice(-20);
  return time + random;
}

/** Return a copy of an object with a `secret` property that `console.log` leaves out. */
export function withHiddenSecret<T extends object>(visible: T, secret: string): T & { secret: string } {
  return Object.defineProperty({ ...visible, secret }, inspect.custom, { value: () => visible });
}
