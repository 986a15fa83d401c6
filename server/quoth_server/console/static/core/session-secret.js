// The page's half of the session's secret. The other half is in the cookie, which all tabs share and none can read.

const STORAGE_KEY = "quoth-session";

// Read once, so that a tab never acts for a session other than the one that it was drawn from.
let tabHalf = storedSecretHalf();

/** Return the half of the browser's newest session, which may not be this tab's session. */
export function storedSecretHalf() {
  return localStorage.getItem(STORAGE_KEY) ?? "";
}

/** Return the half of this tab's session. */
export function tabSecretHalf() {
  return tabHalf;
}

/**
 * Make a half both this tab's and the browser's newest.
 * @param {string} half Empty to remove it.
 */
export function saveSecretHalf(half) {
  tabHalf = half;
  if (half) localStorage.setItem(STORAGE_KEY, half);
  else localStorage.removeItem(STORAGE_KEY);
}

/**
 * Call a function whenever another tab has signed in or out.
 * @param {() => void} listener
 */
export function onSessionReplaced(listener) {
  function checkForReplacement() {
    if (storedSecretHalf() !== tabHalf) listener();
  }
  addEventListener("storage", checkForReplacement);
  // A page that comes back from the history has missed its storage events.
  addEventListener("pageshow", checkForReplacement);
}
