// The Webhooks page: the tenant's webhooks, with buttons to make and delete them.

import { callRpc } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { enumLabel, splitCommaList } from "../../core/format.js";
import { pageHref } from "../../core/navigation.js";
import { formatLocalTime } from "../../core/time.js";
import { confirmButton, showSecret } from "../../widgets/dialogs.js";
import { checkbox, fieldGroup, inputField } from "../../widgets/forms.js";
import { pageHeading } from "../../widgets/layout.js";
import { emptyState } from "../../widgets/messages.js";
import { table } from "../../widgets/table.js";
import { scopesField } from "./scopes-field.js";

const CHANGE_KINDS = ["STORED", "INDEXED", "ERASED", "SPEAKERS", "FACTS", "MARKED", "SUMMARIES", "SCOPE_DELETED"].map(
  (kind) => `CHANGE_KIND_${kind}`,
);

/**
 * Draw the table of webhooks.
 * @param {PageContext} context
 * @returns {Promise<Child>}
 */
export async function render(context) {
  const { webhooks } = await callRpc("WebhookService/ListWebhooks", {}, context.signal);
  return [
    pageHeading(
      "Webhooks",
      "Signed changes, posted to your own servers. They hold ids, never text.",
      newWebhookButton(context),
    ),
    webhooks.length
      ? table("Webhooks", webhooks, [
          ["URL", ({ url }) => h("b", {}, url)],
          ["Scopes", ({ scopes }) => scopes.join(", ")],
          ["Changes", ({ kinds }) => kinds.map(kindLabel).join(", ") || "all"],
          ["Created", ({ created_at }) => formatLocalTime(created_at), "tight"],
          ["Actions", (webhook) => webhookActions(webhook, context), "actions"],
        ])
      : emptyState("No webhooks", "Create one to hear when records are stored, indexed or erased."),
  ];
}

/** @param {string} kind */
function kindLabel(kind) {
  return enumLabel(kind, "CHANGE_KIND");
}

/**
 * Return the button that makes a webhook, and then shows its signing secret.
 * @param {PageContext} context
 */
function newWebhookButton({ reload }) {
  let secret = "";

  /** @param {Params} values */
  async function createWebhook(values) {
    const response = await callRpc("WebhookService/CreateWebhook", {
      url: values.url,
      scopes: splitCommaList(values.scopes),
      kinds: CHANGE_KINDS.filter((kind) => values[kind]),
    });
    secret = response.secret;
  }

  const checkboxes = CHANGE_KINDS.map((kind) => checkbox(kindLabel(kind), kind));
  const confirmation = {
    title: "New webhook",
    fields: [
      inputField(
        "URL",
        "url",
        { type: "url", required: true },
        "The server must allow its host, with --webhook-allow.",
      ),
      scopesField(),
      fieldGroup("Changes (all, if none is ticked)", checkboxes),
    ],
    confirmLabel: "Create",
    run: createWebhook,
    async after() {
      await reload();
      showSecret("Its signing secret", secret);
    },
  };
  return confirmButton("New webhook", confirmation, "primary");
}

/**
 * @param {Wire<"Webhook">} webhook
 * @param {PageContext} context
 */
function webhookActions({ id, url }, { reload }) {
  const confirmation = {
    title: "Delete this webhook?",
    text: `Nothing more is posted to ${url}, and its log is erased.`,
    confirmLabel: "Delete the webhook",
    danger: true,
    async run() {
      await callRpc("WebhookService/DeleteWebhook", { id });
      return "The webhook is deleted.";
    },
    after: reload,
  };
  return [
    h("a", { class: "button small", href: pageHref("operations/deliveries", { id }) }, "Deliveries"),
    confirmButton("Delete", confirmation, "small"),
  ];
}
