// Reads and changes the page's address, such as #/records/record?scope=alice&id=…, which is never sent to the server.

/** Return the path and the parameters of the present address. */
export function currentAddress() {
  const [, path = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path || "ask", params: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * Return the address of a page. It stays in the present scope unless `params` names another.
 * @param {string} path
 * @param {Record<string, string | number | undefined>} params
 */
export function pageHref(path, params = {}) {
  /** @type {typeof params} */
  const withScope = { scope: currentAddress().params.scope, ...params };
  const nonEmpty = Object.entries(withScope).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(nonEmpty.map(([name, value]) => [name, String(value)]));
  return query.size ? `#/${path}?${query}` : `#/${path}`;
}

/**
 * Go to a page. Going to the present address draws it afresh.
 * @param {string} path
 * @param {Params} params
 */
export function navigate(path, params = {}) {
  const target = pageHref(path, params);
  if (target === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = target;
}

/**
 * Change parameters of the address without drawing anything, or adding to the history.
 * @param {Params} changes
 */
export function updateParams(changes) {
  const { path, params } = currentAddress();
  history.replaceState(null, "", pageHref(path, { ...params, ...changes }));
}

/** Return the secret of a one-time sign-in link, or null, and remove it from the address and the history. */
export function takeSignInLink() {
  const secret = new URLSearchParams(location.hash.slice(1)).get("link");
  if (secret !== null) history.replaceState(null, "", location.pathname);
  return secret;
}
