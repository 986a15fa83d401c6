import { call, request } from "../../core/api.js";
import { fill, h } from "../../core/dom.js";
import { copyButton } from "../../widgets/actions.js";
import { asking } from "../../widgets/dialogs.js";
import { form, input, submit } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { notice } from "../../widgets/states.js";

/** @param {{link: string, qr: string, key_id: string, note: string}} pairing @param {Visit} visit @returns {Child} */
function code({ link, qr, key_id, note }, { reload }) {
  const run = () => call("AdminService/RevokeKey", { id: key_id }).then(() => "The code no longer works.");
  const question = {
    title: "Revoke this code?",
    text: "A phone that has scanned it is unpaired.",
    verb: "Revoke the code",
    danger: true,
    run,
    after: reload,
  };
  return [
    h("img", { class: "qr", src: qr, alt: "The pairing link as a QR code" }),
    h("p", "muted", "Scan it in the Quoth app. It holds a key, so keep it secret. It is not shown again."),
    note && notice("warn", note),
    h("div", "row", copyButton("Copy the link", link), asking("Revoke", question)),
  ];
}

/** @param {Visit} visit @returns {Child} */
export function render(visit) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  async function pair(/** @type {Params} */ values) {
    const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    fill(result, code(await (await request("POST", "/console/pairing", given)).json(), visit));
  }
  return [
    heading("Pair a phone", "The code holds this server's address, its certificate, and a new key for one scope."),
    h(
      "div",
      "halves",
      form(
        "stack",
        pair,
        input("Scope", "scope", { required: true, value: visit.scope }, "The phone may read, write and delete in it."),
        input("Name of the key", "name", { placeholder: "Alice's phone" }, "To unpair the phone, revoke this key."),
        input(
          "Address",
          "address",
          { placeholder: "HOST:PORT" },
          "Only if the phone reaches the gRPC port by another address.",
        ),
        h("div", "row", submit("Make a code")),
      ),
      result,
    ),
  ];
}
