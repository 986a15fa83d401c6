// Choosing a scope.

import { go, href } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { key, may } from "../core/session.js";
import { count } from "../core/words.js";
import { button } from "../widgets/actions.js";
import { modal } from "../widgets/dialogs.js";
import { form, input, submit } from "../widgets/fields.js";
import { paged, pagesOf } from "../widgets/paged.js";

/** The scope to open when the address names none; empty if there is none. @param {AbortSignal} signal */
export async function firstScope(signal) {
  const listed = may("read") ? (await call("MemoryService/ListScopes", { page_size: 1 }, signal)).scopes : [];
  return listed[0]?.name ?? key().scopes.find((pattern) => !pattern.endsWith("*")) ?? "";
}

/** @param {string} path The page to open in the chosen scope. @param {string} current */
export function chooseScope(path, current) {
  const choice = (/** @type {Wire<"Scope">} */ { name, record_count }) =>
    h(
      "a",
      { href: href(path, { scope: name }), "aria-current": name === current && "true" },
      h("span", {}, name),
      h("small", {}, count(record_count, "record")),
    );
  modal("Choose a scope", (close) => [
    form(
      "row bottom",
      ({ scope }) => go(path, { scope: scope.trim() }),
      input("Name", "scope", { required: true }),
      submit("Open", ""),
    ),
    may("read") &&
      paged({
        ...pagesOf(
          (page_token) => call("MemoryService/ListScopes", { page_size: 50, page_token }),
          (page) => page.scopes,
        ),
        draw: (scopes) =>
          h(
            "ul",
            { class: "choices", onclick: close },
            scopes.map((scope) => h("li", {}, choice(scope))),
          ),
        none: () => h("p", "muted", "There are none yet. A scope is made by its first write."),
      }).element,
    h("div", "row end", button("Close", close)),
  ]);
}
