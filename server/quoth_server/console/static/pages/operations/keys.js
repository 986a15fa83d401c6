import { call } from "../../core/api.js";
import { badge, h } from "../../core/dom.js";
import { key as own } from "../../core/session.js";
import { dayEnd, moment, today } from "../../core/time.js";
import { commaList, named } from "../../core/words.js";
import { asking, showSecret } from "../../widgets/dialogs.js";
import { checkbox, group, input } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { paged, slices } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";
import { reachField } from "./reach.js";

/** @param {Visit} visit */
function creating({ reload }) {
  let secret = "";
  const boxes = own().permissions.map((each) => checkbox(named(each, "PERMISSION"), each, each === "PERMISSION_READ"));
  const unset = own().expires_at ? `to end with your own key, on ${moment(own().expires_at)}` : "for no expiry";
  return asking(
    "New key",
    {
      title: "New key",
      text: "It can reach no further, and last no longer, than the key that you signed in with.",
      fields: [
        input("Name", "name", { required: true }),
        group("Permissions", boxes),
        reachField(),
        input("Last day", "last", { type: "date", min: today() }, `Leave it empty ${unset}.`),
      ],
      verb: "Create",
      async run(values) {
        const permissions = own().permissions.filter((each) => values[each]);
        ({ secret } = await call("AdminService/CreateKey", {
          name: values.name,
          permissions,
          scopes: commaList(values.scopes),
          expires_at: dayEnd(values.last),
        }));
      },
      after: () => reload().then(() => showSecret("Your new key", secret)),
    },
    "primary",
  );
}

/** @param {Wire<"Key">} key @param {Visit} visit */
function revoking({ id, name }, { reload }) {
  const text =
    id === own().id ? "You are signed in with it, so this signs you out." : "Whatever uses it stops working at once.";
  const run = () => call("AdminService/RevokeKey", { id }).then(() => "The key is revoked.");
  return asking(
    "Revoke",
    {
      title: `Revoke ${name || id}?`,
      text: `${text} This cannot be undone.`,
      verb: "Revoke the key",
      danger: true,
      run,
      after: reload,
    },
    "small",
  );
}

/** Why a key no longer works, if it does not. @param {Wire<"Key">} key */
const ended = (key) => (key.revoked_at ? "revoked" : Date.parse(key.expires_at) < Date.now() ? "expired" : "");

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render(visit) {
  const { keys } = await call("AdminService/ListKeys", {}, visit.signal);
  const list = paged({
    ...slices(keys.toReversed(), 50),
    draw: (rows) =>
      table("Keys", rows, [
        [
          "Key",
          (key) => [
            h("b", {}, key.name || "Unnamed"),
            " ",
            key.id === own().id && badge("yours", "good"),
            h("p", "id", key.id),
          ],
        ],
        ["May", (key) => key.permissions.map((each) => named(each, "PERMISSION")).join(", ")],
        ["Scopes", (key) => key.scopes.join(", ")],
        ["Created", (key) => moment(key.created_at), "tight"],
        ["Expires", (key) => (key.expires_at ? moment(key.expires_at) : "never"), "tight"],
        ["Actions", (key) => (ended(key) ? badge(ended(key)) : revoking(key, visit)), "actions"],
      ]),
    none: () => empty("No keys", "Create one for each program or device."),
  });
  await list.ready;
  return [
    heading("Keys", "Give each program its own, with no more reach than it needs.", creating(visit)),
    list.element,
  ];
}
