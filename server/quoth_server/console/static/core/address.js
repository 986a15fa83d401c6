// Addresses such as #/records/record?scope=alice&id=…, which a browser never sends to the server.

export function here() {
  const [, path = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path || "ask", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** It stays in the present scope unless it names another. @param {string} path @param {Record<string, string | number | undefined>} params */
export function href(path, params = {}) {
  /** @type {typeof params} */
  const all = { scope: here().params.scope, ...params };
  const given = Object.entries(all).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return `#/${path}${query.size ? `?${query}` : ""}`;
}

/** Going to the present address draws it afresh. @param {string} path @param {Params} params */
export function go(path, params = {}) {
  const target = href(path, params);
  if (target === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = target;
}

/** Change the address without drawing anything, or adding to the history. @param {Params} changes */
export function amend(changes) {
  const { path, params } = here();
  history.replaceState(null, "", href(path, { ...params, ...changes }));
}

/** The secret of a one-time link, which this takes out of the address and the history. */
export function takeLink() {
  const secret = new URLSearchParams(location.hash.slice(1)).get("link");
  if (secret !== null) history.replaceState(null, "", location.pathname);
  return secret;
}
