// One webhook's log.

import { call } from "../../core/api.js";
import { badge, h, verbatim } from "../../core/dom.js";
import { moment } from "../../core/time.js";
import { count, named } from "../../core/words.js";
import { button, toast } from "../../widgets/actions.js";
import { disclosure } from "../../widgets/disclosure.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";

/** @param {Wire<"Delivery">} delivery @returns {Child} */
function outcome({ state, error, next_attempt_at }) {
  const name = named(state, "DELIVERY_STATE");
  return [
    badge(name, name === "delivered" ? "good" : name === "failed" ? "bad" : "plain"),
    error && h("p", "muted", error),
    next_attempt_at && h("p", "muted", `Next try ${moment(next_attempt_at)}`),
  ];
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render({ params: { id: webhook_id }, signal, reload }) {
  async function replay(/** @type {string[]} */ ids) {
    const { replayed } = await call("WebhookService/ReplayDeliveries", { webhook_id, ids });
    toast(`Queued ${count(replayed, "delivery", "deliveries")} again.`);
    await reload();
  }
  const log = paged({
    ...pagesOf(
      (page_token) => call("WebhookService/ListDeliveries", { webhook_id, page_size: 50, page_token }, signal),
      (page) => page.deliveries,
    ),
    draw: (rows) =>
      table("Deliveries", rows, [
        ["Message", ({ body }) => disclosure(h("b", {}, JSON.parse(body).type), () => verbatim("Body", body))],
        ["Time", ({ created_at }) => moment(created_at), "tight"],
        ["State", outcome],
        ["Attempts", ({ attempts }) => String(attempts), "number"],
        ["Actions", ({ id }) => button("Send again", () => replay([id]), "small"), "actions"],
      ]),
    none: () => empty("Nothing has been posted", "The next change in one of its scopes will show here."),
  });
  const [{ webhooks }] = await Promise.all([call("WebhookService/ListWebhooks", {}, signal), log.ready]);
  const url = webhooks.find(({ id }) => id === webhook_id)?.url;
  return [
    heading(
      "Deliveries",
      url,
      button("Send failed ones again", () => replay([])),
      button("Refresh", reload),
    ),
    log.element,
  ];
}
