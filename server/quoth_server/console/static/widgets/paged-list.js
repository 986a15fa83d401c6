// A list that loads one page at a time, and the sources of its pages.

import { fill, fillKeepingFocus, h } from "../core/dom.js";
import { button } from "./buttons.js";
import { isAbortError, loadFailure, loadingMessage } from "./messages.js";

/**
 * A source of pages. `load` returns the page for a token, and the token of the next page.
 *
 * Spread this into the options of `pagedList`. As a property of them, tsc would take its items for `any`.
 * @template Item
 * @typedef {{load: (token: string) => Promise<[Item[], string]>}} Pages
 */

/**
 * Make a list that loads its first page at once, and each further page at the press of a button.
 * @template Item
 * @param {object} list
 * @param {Pages<Item>["load"]} list.load
 * @param {(items: Item[]) => Child} list.renderItems Draws all the items that have been loaded.
 * @param {() => Child} list.renderEmpty
 * @param {string} [list.moreLabel]
 */
export function pagedList({ load, renderItems, renderEmpty, moreLabel = "Show more" }) {
  const element = h("div", { class: "paged", "aria-busy": "true" }, loadingMessage());
  let latestLoadId = 0;
  let isPastFirstPage = false;
  let drawnJson = "";

  /**
   * Load the page for a token and draw it after the earlier items, unless a later load has begun meanwhile.
   * @param {Item[]} earlierItems
   * @param {string} token
   */
  async function loadPage(earlierItems, token) {
    latestLoadId++;
    const loadId = latestLoadId;
    isPastFirstPage = token !== "";
    let [page, nextToken] = await load(token);
    while (!page.length && nextToken) [page, nextToken] = await load(nextToken);
    if (loadId !== latestLoadId) return;

    const items = [...earlierItems, ...page];
    const json = JSON.stringify([items, nextToken]);
    if (items.length && json === drawnJson) return; // Drawing again would undo a selection, or swallow a click.
    drawnJson = json;

    const content = items.length ? renderItems(items) : renderEmpty();
    const moreButton = nextToken && button(moreLabel, () => loadPage(items, nextToken), "more");
    fillKeepingFocus(element, content, moreButton);
  }

  /** Go back to the first page. What is shown stays until that arrives. */
  async function restart() {
    element.ariaBusy = "true";
    try {
      await loadPage([], "");
    } catch (error) {
      drawnJson = "";
      if (!isAbortError(error)) fill(element, loadFailure(error, restart));
    }
    element.ariaBusy = null;
  }

  const ready = restart();
  return { element, restart, ready, isPastFirstPage: () => isPastFirstPage };
}

/**
 * Return the pages of a list that has already been loaded.
 * @template Item
 * @param {Item[]} items
 * @param {number} size
 * @returns {Pages<Item>}
 */
export function pagesOfArray(items, size) {
  return {
    async load(token) {
      const start = Number(token);
      const end = start + size;
      const nextToken = end < items.length ? String(end) : "";
      return [items.slice(start, end), nextToken];
    },
  };
}

/**
 * Return the pages of a listing call, given a function that picks the items from a response.
 * @template {{next_page_token: string}} R
 * @template Item
 * @param {(token: string) => Promise<R>} fetchPage
 * @param {(response: R) => Item[]} itemsOf
 * @returns {Pages<Item>}
 */
export function pagesOfRpc(fetchPage, itemsOf) {
  return {
    async load(token) {
      const response = await fetchPage(token);
      return [itemsOf(response), response.next_page_token];
    },
  };
}
