// Numbers and names, as people read them.

/** @param {number | string} value A 64-bit integer comes as a string. */
export function number(value) {
  return Number(value).toLocaleString(undefined, { maximumFractionDigits: Math.abs(Number(value)) < 1 ? 4 : 2 });
}

/** @param {number | string} value */
export function compact(value) {
  return Number(value).toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 3 });
}

/** @param {number | string} value @param {string} one @param {string} many */
export function count(value, one, many = `${one}s`) {
  return `${number(value)} ${Number(value) === 1 ? one : many}`;
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(share * 100)}%`;
}

/** @param {number | string} value */
export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, Number(value))) / 3));
  return `${compact(Number(value) / 1000 ** power)} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

/** "lives_in" as "lives in". @param {string} name */
export function spaced(name) {
  return name.replaceAll("_", " ");
}

/** "JOB_STATE_FAILED" as "failed", given "JOB_STATE". @param {string} value @param {string} prefix */
export function named(value, prefix) {
  return value.endsWith("_UNSPECIFIED") ? "" : spaced(value.slice(prefix.length + 1).toLowerCase());
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} text @param {number} most In code points. */
export function shortened(text, most) {
  const points = [...text];
  return points.length > most
    ? `${points
        .slice(0, most - 1)
        .join("")
        .trimEnd()}…`
    : text;
}

/** "a, b" as ["a", "b"]. @param {string} text */
export function commaList(text) {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}
