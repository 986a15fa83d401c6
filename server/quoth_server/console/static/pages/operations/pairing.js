// The Pair a phone page: a form that makes a pairing link, and shows it as a QR code.

import { callRpc, sendRequest } from "../../core/api.js";
import { fill, h } from "../../core/dom.js";
import { copyButton } from "../../widgets/buttons.js";
import { confirmButton } from "../../widgets/dialogs.js";
import { form, inputField, submitButton } from "../../widgets/forms.js";
import { pageHeading } from "../../widgets/layout.js";
import { notice } from "../../widgets/messages.js";

/**
 * Draw the pairing form.
 * @param {PageContext} context
 * @returns {Child}
 */
export function render(context) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  async function pair(/** @type {Params} */ values) {
    const body = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    const response = await sendRequest("POST", "/console/pairing", { body });
    fill(result, pairingCode(await response.json(), context));
  }

  return [
    pageHeading("Pair a phone", "The code holds this server's address, its certificate, and a new key for one scope."),
    h(
      "div",
      "halves",
      form(
        "stack",
        pair,
        inputField(
          "Scope",
          "scope",
          { required: true, value: context.scope },
          "The phone may read, write and delete in it.",
        ),
        inputField(
          "Name of the key",
          "name",
          { placeholder: "Alice's phone" },
          "To unpair the phone, revoke this key.",
        ),
        inputField(
          "Address",
          "address",
          { placeholder: "HOST:PORT" },
          "Only if the phone reaches the gRPC port by another address.",
        ),
        h("div", "row", submitButton("Make a code")),
      ),
      result,
    ),
  ];
}

/**
 * Return a pairing's QR code, with buttons to copy its link and to revoke its key.
 * @param {{link: string, qr: string, key_id: string, note: string}} pairing
 * @param {PageContext} context
 * @returns {Child}
 */
function pairingCode({ link, qr, key_id, note }, { reload }) {
  async function run() {
    await callRpc("AdminService/RevokeKey", { id: key_id });
    return "The code no longer works.";
  }

  const confirmation = {
    title: "Revoke this code?",
    text: "A phone that has scanned it is unpaired.",
    confirmLabel: "Revoke the code",
    danger: true,
    run,
    after: reload,
  };
  return [
    h("img", { class: "qr", src: qr, alt: "The pairing link as a QR code" }),
    h("p", "muted", "Scan it in the Quoth app. It holds a key, so keep it secret. It is not shown again."),
    note && notice("warn", note),
    h("div", "row", copyButton("Copy the link", link), confirmButton("Revoke", confirmation)),
  ];
}
