// A record's time is shown as its speaker's clock had it. The server's own times are shown in the reader's zone.

export const DAY_MS = 86_400_000;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {Intl.DateTimeFormatOptions} options */
const format = (options) => new Intl.DateTimeFormat(undefined, options).format;
const shortDay = format({ dateStyle: "medium", timeZone: "UTC" });
const fullDay = format({ dateStyle: "full", timeZone: "UTC" });
const localMoment = format({ dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

/** The day that a time, or a YYYY-MM-DD, is written with. @param {string} time */
export function day(time) {
  return shortDay(new Date(time.slice(0, 10)));
}

/** @param {string} time */
export function longDay(time) {
  return fullDay(new Date(time.slice(0, 10)));
}

/** @param {string} first @param {string} last */
export function days(first, last) {
  return first.slice(0, 10) === last.slice(0, 10) ? day(first) : `${day(first)} to ${day(last)}`;
}

/** @param {string} time */
export function clock(time) {
  return time.slice(11, 16);
}

/** @param {string} time */
export function said(time) {
  return `${day(time)}, ${clock(time)}`;
}

/** @param {string | number} time */
export function moment(time) {
  return localMoment(new Date(time));
}

/** RFC 3339, with the reader's offset. @param {Date} date */
export function local(date) {
  const minutes = -date.getTimezoneOffset();
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${new Date(date.getTime() + minutes * 60_000).toISOString().slice(0, 19)}${minutes < 0 ? "-" : "+"}${offset}`;
}

export function today() {
  return local(new Date()).slice(0, 10);
}

/** @param {string} date YYYY-MM-DD. @param {number} count */
export function addDays(date, count) {
  return new Date(Date.parse(date) + count * DAY_MS).toISOString().slice(0, 10);
}

/** The first second of a YYYY-MM-DD where the reader is; empty for none. @param {string} [date] */
export function dayStart(date) {
  return date ? local(new Date(`${date}T00:00:00`)) : "";
}

/** Its last second. @param {string} [date] */
export function dayEnd(date) {
  return date ? local(new Date(`${date}T23:59:59`)) : "";
}
