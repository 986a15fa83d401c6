// The field for the scopes that a new key or webhook is for.

import { currentKey } from "../../core/session.js";
import { inputField } from "../../widgets/forms.js";

/** Return the field. It must name at least one scope, since the server reads an empty list as all of the caller's. */
export function scopesField() {
  const attributes = { value: currentKey().scopes.join(", "), required: true, pattern: ".*[^,\\s].*" };
  return inputField("Scopes", "scopes", attributes, "Names, or prefixes that end in *, with commas between.");
}
