// Formatting of numbers and names for people to read. A number may be a string, as the API's 64-bit integers are.

const BYTE_UNITS = ["bytes", "kB", "MB", "GB", "TB"];

/**
 * Format a number with up to two decimals, or four if it is below 1.
 * @param {number | string} value
 */
export function formatNumber(value) {
  const number = Number(value);
  return number.toLocaleString(undefined, { maximumFractionDigits: Math.abs(number) < 1 ? 4 : 2 });
}

/**
 * Format a number in three significant digits, such as "12.3K".
 * @param {number | string} value
 */
export function formatCompact(value) {
  return Number(value).toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 3 });
}

/**
 * Format a count with its noun, such as "2 records".
 * @param {number | string} value
 * @param {string} singular
 * @param {string} plural
 */
export function formatCount(value, singular, plural = `${singular}s`) {
  return `${formatNumber(value)} ${Number(value) === 1 ? singular : plural}`;
}

/**
 * Format a share from 0 to 1 as a whole percentage.
 * @param {number} share
 */
export function formatPercent(share) {
  return `${Math.round(share * 100)}%`;
}

/**
 * Format a size in decimal units, such as "1.5 MB".
 * @param {number | string} value
 */
export function formatBytes(value) {
  const bytes = Number(value);
  const thousands = Math.floor(Math.log10(Math.max(1, bytes)) / 3);
  const power = Math.min(BYTE_UNITS.length - 1, thousands);
  return `${formatCompact(bytes / 1000 ** power)} ${BYTE_UNITS[power]}`;
}

/**
 * Return a name such as "lives_in" with spaces for its underscores.
 * @param {string} name
 */
export function withSpaces(name) {
  return name.replaceAll("_", " ");
}

/**
 * Return an enum value as a label, such as "failed" for JOB_STATE_FAILED, or "" if it is unspecified.
 * @param {string} value
 * @param {string} prefix The enum's prefix, such as "JOB_STATE".
 */
export function enumLabel(value, prefix) {
  if (value.endsWith("_UNSPECIFIED")) return "";
  return withSpaces(value.slice(prefix.length + 1).toLowerCase());
}

/**
 * Return text with its first letter in upper case.
 * @param {string} text
 */
export function capitalise(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Return text cut to a length, ending in an ellipsis if it was longer.
 * @param {string} text
 * @param {number} maxLength In code points.
 */
export function truncate(text, maxLength) {
  const codePoints = [...text];
  if (codePoints.length <= maxLength) return text;
  const start = codePoints.slice(0, maxLength - 1).join("");
  return `${start.trimEnd()}…`;
}

/**
 * Split text such as "a, b" into its items, leaving out blank ones.
 * @param {string} text
 */
export function splitCommaList(text) {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}
