// The sections, the scope, the account, and a section's tabs.

import { href } from "../core/address.js";
import { details, h } from "../core/dom.js";
import { key, may } from "../core/session.js";
import { moment } from "../core/time.js";
import { capital, named } from "../core/words.js";
import { button } from "../widgets/actions.js";
import { modal } from "../widgets/dialogs.js";
import { ROUTES, SECTIONS } from "./routes.js";
import { chooseScope } from "./scopes.js";
import { themePicker } from "./theme.js";

/** @typedef {import("./routes.js").Route} Route */

/** @param {Route | undefined} route */
const sectionOf = (route) => route?.path.split("/")[0];

/** The pages of a section that the key may open. @param {string | undefined} section */
const open = (section) => ROUTES.filter((route) => sectionOf(route) === section && !route.under && may(...route.needs));

/** @param {() => Promise<void>} signOut */
function account(signOut) {
  const { name, id, tenant, permissions, scopes, expires_at } = key();
  modal("Account", (close) => [
    details([
      ["Key", name || id],
      ["Tenant", tenant],
      ["May", permissions.map((each) => named(each, "PERMISSION")).join(", ")],
      ["Scopes", scopes.map((pattern) => (pattern === "*" ? "all" : pattern)).join(", ")],
      ["Expires", expires_at && moment(expires_at)],
    ]),
    themePicker(),
    h("div", "row end", button("Close", close), button("Sign out", signOut, "primary")),
  ]);
}

/** @param {Route | undefined} route @param {string} scope @param {() => Promise<void>} signOut */
export function masthead(route, scope, signOut) {
  const links = SECTIONS.map((section) => {
    const [first] = open(section);
    return (
      first &&
      h("a", { href: href(first.path), "aria-current": section === sectionOf(route) && "true" }, capital(section))
    );
  });
  const choose = () => chooseScope(route?.under ?? route?.path ?? "ask", scope);
  return h(
    "div",
    "masthead",
    h("span", "wordmark", "Quoth"),
    h("nav", { class: "sections", "aria-label": "Sections" }, links),
    button([h("small", {}, "Scope "), h("span", {}, scope || "none")], choose, {
      class: "scope",
      name: "scope-picker",
      "aria-haspopup": "dialog",
    }),
    button("Account", () => account(signOut), { class: "quiet", "aria-haspopup": "dialog" }),
  );
}

/** @param {Route | undefined} route */
export function tabs(route) {
  const pages = open(sectionOf(route));
  const links = pages.map(({ path, title }) =>
    h("a", { href: href(path), "aria-current": path === (route?.under ?? route?.path) && "page" }, title),
  );
  return pages.length > 1 && h("nav", { class: "tabs", "aria-label": "Pages" }, links);
}

/** On a phone the tabs scroll sideways. scrollIntoView would move the page too. @param {HTMLElement} header */
export function centreTab(header) {
  const tab = header.querySelector(".tabs [aria-current]");
  if (tab instanceof HTMLElement) tab.parentElement?.scrollTo(tab.offsetLeft + (tab.offsetWidth - innerWidth) / 2, 0);
}
