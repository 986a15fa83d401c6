// Light or dark, as the system has it unless the reader chooses.

import { onChange, select } from "../widgets/fields.js";

const STORED = "quoth-theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(STORED) ?? "";
}

export function themePicker() {
  const options = [
    ["", "As the system"],
    ["light", "Light"],
    ["dark", "Dark"],
  ];
  return onChange(select("Theme", "theme", options, localStorage.getItem(STORED) ?? ""), (theme) => {
    localStorage.setItem(STORED, theme);
    applyTheme();
  });
}
