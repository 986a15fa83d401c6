// The page's half of the session's secret. The other is in the cookie, which all tabs share and none can read.

const STORED = "quoth-session";

/** That of the browser's newest session, which may not be this tab's. */
export function storedHalf() {
  return localStorage.getItem(STORED) ?? "";
}

// Read once, so that a tab never acts for a session that it was not drawn from.
let own = storedHalf();

export function ownHalf() {
  return own;
}

/** @param {string} half Empty for none. */
export function keepHalf(half) {
  own = half;
  if (half) localStorage.setItem(STORED, half);
  else localStorage.removeItem(STORED);
}

/** When another tab signs in or out. A page that comes back from the history has missed its events. @param {() => void} run */
export function whenReplaced(run) {
  for (const event of ["storage", "pageshow"]) addEventListener(event, () => storedHalf() !== own && run());
}
