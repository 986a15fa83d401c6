// Formatting of times, and arithmetic on days.
// A record's time is shown as its speaker's clock had it. The server's own times are shown in the reader's zone.

const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

const DAY_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const LONG_DAY_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeZone: "UTC" });
const LOCAL_TIME_FORMAT = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
  hourCycle: "h23",
});

/**
 * Wait for some milliseconds.
 * @param {number} ms
 */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * Return the YYYY-MM-DD that an RFC 3339 time is written with, whatever the reader's zone.
 * @param {string} time
 */
export function datePart(time) {
  return time.slice(0, 10);
}

/**
 * Format the day that a time, or a YYYY-MM-DD, is written with.
 * @param {string} time
 */
export function formatDay(time) {
  return DAY_FORMAT.format(new Date(datePart(time)));
}

/**
 * Format that day in full, with its weekday.
 * @param {string} time
 */
export function formatLongDay(time) {
  return LONG_DAY_FORMAT.format(new Date(datePart(time)));
}

/**
 * Format a range of days, or one day if both ends are the same.
 * @param {string} first
 * @param {string} last
 */
export function formatDayRange(first, last) {
  return datePart(first) === datePart(last) ? formatDay(first) : `${formatDay(first)} to ${formatDay(last)}`;
}

/**
 * Return the HH:MM that an RFC 3339 time is written with.
 * @param {string} time
 */
export function formatClock(time) {
  return time.slice(11, 16);
}

/**
 * Format a record's day and time as its speaker's clock had them.
 * @param {string} time
 */
export function formatRecordTime(time) {
  return `${formatDay(time)}, ${formatClock(time)}`;
}

/**
 * Format a day and time in the reader's zone.
 * @param {string | number} time
 */
export function formatLocalTime(time) {
  return LOCAL_TIME_FORMAT.format(new Date(time));
}

/**
 * Return a Date as RFC 3339 text in whole seconds, with the reader's offset.
 * @param {Date} date
 */
export function toLocalRfc3339(date) {
  const offsetMinutes = -date.getTimezoneOffset();
  const wallClock = new Date(date.getTime() + offsetMinutes * MINUTE_MS).toISOString().slice(0, 19);
  const sign = offsetMinutes < 0 ? "-" : "+";
  const offset = formatClock(new Date(Math.abs(offsetMinutes) * MINUTE_MS).toISOString());
  return `${wallClock}${sign}${offset}`;
}

/** Return the reader's present day, as YYYY-MM-DD. */
export function today() {
  return datePart(toLocalRfc3339(new Date()));
}

/**
 * Return the day that is `count` days after a YYYY-MM-DD.
 * @param {string} date
 * @param {number} count
 */
export function addDays(date, count) {
  return datePart(new Date(Date.parse(date) + count * DAY_MS).toISOString());
}

/**
 * Return the first second of a YYYY-MM-DD in the reader's zone, or "" if there is no date.
 * @param {string} [date]
 */
export function startOfDay(date) {
  return date ? toLocalRfc3339(new Date(`${date}T00:00:00`)) : "";
}

/**
 * Return the last second of a YYYY-MM-DD in the reader's zone, or "" if there is no date.
 * @param {string} [date]
 */
export function endOfDay(date) {
  return date ? toLocalRfc3339(new Date(`${date}T23:59:59`)) : "";
}
