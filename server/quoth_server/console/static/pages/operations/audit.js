// The Audit page: who made keys, exported or erased.

import { callRpc } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { formatNumber } from "../../core/format.js";
import { formatLocalTime } from "../../core/time.js";
import { pageHeading } from "../../widgets/layout.js";
import { emptyState } from "../../widgets/messages.js";
import { pagedList, pagesOfRpc } from "../../widgets/paged-list.js";
import { table } from "../../widgets/table.js";

const PAGE_SIZE = 50;

/**
 * Draw the audit log, with keys shown by name.
 * @param {PageContext} context
 * @returns {Promise<Child>}
 */
export async function render({ signal }) {
  const { keys } = await callRpc("AdminService/ListKeys", {}, signal);
  const keyNames = new Map(keys.map(({ id, name }) => [id, name]));
  const nameOrId = (/** @type {string} */ id) => keyNames.get(id) || (id && h("span", "id", id));

  const log = pagedList({
    ...pagesOfRpc(
      (page_token) => callRpc("AdminService/ListAudit", { page_size: PAGE_SIZE, page_token }, signal),
      (page) => page.events,
    ),
    renderItems: (rows) =>
      table("Audit log", rows, [
        ["Action", ({ action }) => h("b", {}, action)],
        ["Time", ({ time }) => formatLocalTime(time), "tight"],
        ["By", ({ key_id }) => nameOrId(key_id) || "the server"],
        ["Scope", ({ scope }) => scope],
        ["Subject", ({ subject }) => nameOrId(subject)],
        ["Count", ({ count }) => Number(count) > 0 && formatNumber(count), "number"],
      ]),
    renderEmpty: () => emptyState("Nothing yet", "Making a key, exporting or deleting will show here."),
  });
  await log.ready;
  return [pageHeading("Audit", "Who made keys, exported or erased. It holds no memory text."), log.element];
}
