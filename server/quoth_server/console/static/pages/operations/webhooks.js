import { href } from "../../core/address.js";
import { call } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { moment } from "../../core/time.js";
import { commaList, named } from "../../core/words.js";
import { asking, showSecret } from "../../widgets/dialogs.js";
import { checkbox, group, input } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { empty } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";
import { reachField } from "./reach.js";

const KINDS = ["STORED", "INDEXED", "ERASED", "SPEAKERS", "FACTS", "MARKED", "SUMMARIES", "SCOPE_DELETED"].map(
  (kind) => `CHANGE_KIND_${kind}`,
);

/** @param {string} kind */
const kindName = (kind) => named(kind, "CHANGE_KIND");

/** @param {Visit} visit */
function creating({ reload }) {
  let secret = "";
  return asking(
    "New webhook",
    {
      title: "New webhook",
      fields: [
        input("URL", "url", { type: "url", required: true }, "The server must allow its host, with --webhook-allow."),
        reachField(),
        group(
          "Changes (all, if none is ticked)",
          KINDS.map((kind) => checkbox(kindName(kind), kind)),
        ),
      ],
      verb: "Create",
      async run(values) {
        ({ secret } = await call("WebhookService/CreateWebhook", {
          url: values.url,
          scopes: commaList(values.scopes),
          kinds: KINDS.filter((kind) => values[kind]),
        }));
      },
      after: () => reload().then(() => showSecret("Its signing secret", secret)),
    },
    "primary",
  );
}

/** @param {Wire<"Webhook">} webhook @param {Visit} visit */
function actions({ id, url }, { reload }) {
  const run = () => call("WebhookService/DeleteWebhook", { id }).then(() => "The webhook is deleted.");
  const text = `Nothing more is posted to ${url}, and its log is erased.`;
  return [
    h("a", { class: "button small", href: href("operations/deliveries", { id }) }, "Deliveries"),
    asking(
      "Delete",
      { title: "Delete this webhook?", text, verb: "Delete the webhook", danger: true, run, after: reload },
      "small",
    ),
  ];
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const { webhooks } = await call("WebhookService/ListWebhooks", {}, visit.signal);
  return [
    heading("Webhooks", "Signed changes, posted to your own servers. They hold ids, never text.", creating(visit)),
    webhooks.length
      ? table("Webhooks", webhooks, [
          ["URL", ({ url }) => h("b", {}, url)],
          ["Scopes", ({ scopes }) => scopes.join(", ")],
          ["Changes", ({ kinds }) => kinds.map(kindName).join(", ") || "all"],
          ["Created", ({ created_at }) => moment(created_at), "tight"],
          ["Actions", (webhook) => actions(webhook, visit), "actions"],
        ])
      : empty("No webhooks", "Create one to hear when records are stored, indexed or erased."),
  ];
}
