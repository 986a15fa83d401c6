import { call } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { moment } from "../../core/time.js";
import { number } from "../../core/words.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render({ signal }) {
  const { keys } = await call("AdminService/ListKeys", {}, signal);
  const names = new Map(keys.map(({ id, name }) => [id, name]));
  const who = (/** @type {string} */ id) => names.get(id) || (id && h("span", "id", id));
  const log = paged({
    ...pagesOf(
      (page_token) => call("AdminService/ListAudit", { page_size: 50, page_token }, signal),
      (page) => page.events,
    ),
    draw: (rows) =>
      table("Audit log", rows, [
        ["Action", ({ action }) => h("b", {}, action)],
        ["Time", ({ time }) => moment(time), "tight"],
        ["By", ({ key_id }) => who(key_id) || "the server"],
        ["Scope", ({ scope }) => scope],
        ["Subject", ({ subject }) => who(subject)],
        ["Count", ({ count }) => Number(count) > 0 && number(count), "number"],
      ]),
    none: () => empty("Nothing yet", "Making a key, exporting or deleting will show here."),
  });
  await log.ready;
  return [heading("Audit", "Who made keys, exported or erased. It holds no memory text."), log.element];
}
