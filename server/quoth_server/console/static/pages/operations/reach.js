// The scopes that a new key or webhook is for.

import { key } from "../../core/session.js";
import { input } from "../../widgets/fields.js";

/** It must name one, since the server takes none for all. */
export function reachField() {
  const attributes = { value: key().scopes.join(", "), required: true, pattern: ".*[^,\\s].*" };
  return input("Scopes", "scopes", attributes, "Names, or prefixes that end in *, with commas between.");
}
