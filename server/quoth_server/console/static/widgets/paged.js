// A list that loads one page at a time.

import { fill, h, refill } from "../core/dom.js";
import { button } from "./actions.js";
import { abandoned, failed, loading } from "./states.js";

/**
 * `load` gives a page, and the token of the next. Spread this into a list: as a property, tsc takes its items for `any`.
 * @template Item
 * @typedef {{load: (token: string) => Promise<[Item[], string]>}} Pages
 */

/**
 * @template Item
 * @param {object} list
 * @param {Pages<Item>["load"]} list.load
 * @param {(items: Item[]) => Child} list.draw Draws all that have been loaded.
 * @param {() => Child} list.none
 * @param {string} [list.more]
 */
export function paged({ load, draw, none, more = "Show more" }) {
  const element = h("div", { class: "paged", "aria-busy": "true" }, loading());
  let [turn, pagedOn, drawn] = [0, false, ""];

  /** @param {Item[]} before @param {string} token */
  async function extend(before, token) {
    const mine = ++turn;
    pagedOn = token !== "";
    let [page, next] = await load(token);
    while (!page.length && next) [page, next] = await load(next);
    if (mine !== turn) return;
    const items = [...before, ...page];
    const content = JSON.stringify([items, next]);
    if (items.length && content === drawn) return; // Drawing again would undo a selection, or swallow a click.
    drawn = content;
    refill(element, items.length ? draw(items) : none(), next && button(more, () => extend(items, next), "more"));
  }

  /** Go back to the first page. What is shown stays until that arrives. */
  async function restart() {
    element.ariaBusy = "true";
    try {
      await extend([], "");
    } catch (error) {
      drawn = "";
      if (!abandoned(error)) fill(element, failed(error, restart));
    }
    element.ariaBusy = null;
  }

  return { element, restart, ready: restart(), pagedOn: () => pagedOn };
}

/**
 * Pages of a list that is already here.
 * @template Item
 * @param {Item[]} items @param {number} size @returns {Pages<Item>}
 */
export function slices(items, size) {
  return {
    async load(token) {
      const end = Number(token) + size;
      return [items.slice(Number(token), end), end < items.length ? String(end) : ""];
    },
  };
}

/**
 * Pages of a listing call, given its response's list.
 * @template {{next_page_token: string}} R
 * @template Item
 * @param {(token: string) => Promise<R>} request @param {(response: R) => Item[]} items @returns {Pages<Item>}
 */
export function pagesOf(request, items) {
  return {
    async load(token) {
      const response = await request(token);
      return [items(response), response.next_page_token];
    },
  };
}
