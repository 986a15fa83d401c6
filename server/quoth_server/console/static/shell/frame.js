// The signed-in console: a masthead, and the page that the address names.

import { amend, here, href } from "../core/address.js";
import { ApiError, UNREACHABLE } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { key, may } from "../core/session.js";
import { button, linkButton } from "../widgets/actions.js";
import { closeDialogs } from "../widgets/dialogs.js";
import { heading } from "../widgets/heading.js";
import { empty, explain, failed, loading } from "../widgets/states.js";
import { centreTab, masthead, tabs } from "./masthead.js";
import { ROUTES } from "./routes.js";
import { firstScope } from "./scopes.js";

/** @param {import("./routes.js").Route | undefined} route @param {Visit} visit @returns {Promise<Child>} */
async function content(route, visit) {
  if (!route)
    return [heading("Not found"), empty("There is no such page", "Check the address.", linkButton("Go to Ask", "ask"))];
  const lacking = route.needs
    .filter((need) => !may(need))
    .map((need) => (need === "every scope" ? "reach over every scope" : `the ${need} permission`));
  if (lacking.length) {
    return [
      heading(route.title),
      empty(
        "This key may not open this page",
        `It lacks ${lacking.join(" and ")}. Sign in with another key, under Account.`,
      ),
    ];
  }
  if (!visit.scope && !route.unscoped) {
    const example = (key().scopes.find((pattern) => pattern.endsWith("*")) ?? "*").replace(/\*$/, "alice");
    const advice = [
      "A scope is made by its first write, such as ",
      h("code", {}, `quoth remember "We moved to Lisbon." --scope ${example}`),
    ];
    return [
      heading(route.title),
      empty(
        "Nothing is remembered yet",
        advice,
        may("write") && linkButton("Import a file", "records/import"),
        button("Look again", visit.reload),
      ),
    ];
  }
  const page = await import(`../pages/${route.module ?? route.path}.js`).catch((error) => {
    if (!(error instanceof TypeError)) throw error;
  });
  // A browser remembers a module that it could not fetch until the document is loaded again.
  return page ? page.render(visit) : [heading(route.title), failed(new ApiError(UNREACHABLE), () => location.reload())];
}

/** Trying again does not help with what is gone. @param {unknown} error @param {string} list @param {() => unknown} retry */
function failure(error, list, retry) {
  if (!(error instanceof ApiError && error.reason === "NOT_FOUND")) return failed(error, retry);
  return empty("That is not here", `${explain(error)} It may have been deleted.`, linkButton("Back to the list", list));
}

/** @param {() => Promise<void>} signOut */
export function frame(signOut) {
  const header = h("header");
  const main = h("main", { tabindex: -1 });
  let visiting = new AbortController();
  /** @type {string | undefined} */
  let lastPlace;

  async function show() {
    visiting.abort();
    visiting = new AbortController();
    const { signal } = visiting;
    const { path, params } = here();
    const route = ROUTES.find((each) => each.path === path);
    const place = `${path} ${params.id}`;
    const [first, moved] = [lastPlace === undefined, lastPlace !== place];
    lastPlace = place;
    main.ariaBusy = "true";
    document.title = `${route?.title ?? "Not found"} · Quoth`;
    closeDialogs();
    if (moved) fill(main, loading());

    /** @type {Child} */
    let page;
    try {
      const scope = params.scope || (await firstScope(signal));
      signal.throwIfAborted();
      amend({ scope });
      refill(header, masthead(route, scope, signOut), tabs(route));
      centreTab(header);
      page = await content(route, { scope, params, signal, reload: show });
    } catch (error) {
      page = [heading(route?.title ?? "Quoth"), route?.under ? failure(error, route.under, show) : failed(error, show)];
    }
    if (signal.aborted) return;
    refill(main, page);
    main.ariaBusy = null;
    if (!moved) return;
    scrollTo(0, 0);
    const wanted = main.querySelector("[data-focus]");
    if (wanted instanceof HTMLElement) {
      wanted.scrollIntoView({ block: "center" });
      wanted.focus({ preventScroll: true });
    } else if (!first) main.focus({ preventScroll: true });
  }

  // Every key may open Health.
  if (here().path === "ask" && !may("read")) history.replaceState(null, "", href("operations"));
  const skip = button("Skip to content", () => main.focus(), "skip");
  return { element: [skip, header, main], show, leave: () => visiting.abort() };
}
