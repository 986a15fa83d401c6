// The light or dark theme, which follows the system unless the reader chooses one.

import { onChange, selectField } from "../widgets/forms.js";

const STORAGE_KEY = "quoth-theme";

/** Put the reader's chosen theme into effect. */
export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? "";
}

/** Return a drop-down list that stores and applies the chosen theme. */
export function themePicker() {
  const options = [
    ["", "As the system"],
    ["light", "Light"],
    ["dark", "Dark"],
  ];
  const picker = selectField("Theme", "theme", options, localStorage.getItem(STORAGE_KEY) ?? "");
  return onChange(picker, (theme) => {
    localStorage.setItem(STORAGE_KEY, theme);
    applyTheme();
  });
}
