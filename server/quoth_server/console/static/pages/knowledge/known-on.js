// "As known on": a day, or a slider over the moments at which facts were learned.

import { fill, h } from "../../core/dom.js";
import { dayEnd, local, moment } from "../../core/time.js";
import { field } from "../../widgets/fields.js";

/**
 * No call lists those moments, so they are gathered from the facts given to `learn`, and none is dropped. The first
 * stop lies just before them all, where what has since been corrected or retracted shows.
 * @param {string} known The time now chosen; empty for now. @param {(known: string) => void} choose
 */
export function knownOn(known, choose) {
  /** @type {Set<string>} */
  const learned = new Set();
  /** @type {string[]} */
  let stops = [];
  const date = h("input", { type: "date", min: "1800-01-01", max: "2199-12-31", name: "known" });
  const slider = h("input", { type: "range", min: 0, name: "step" });
  const reading = h("output", "muted");

  /** @param {string} time */
  function describe(time) {
    slider.ariaValueText = time ? moment(time) : "now";
    fill(reading, time ? `What Quoth had been told by ${moment(time)}` : "All that Quoth has been told");
  }
  const dayOf = (/** @type {string} */ time) => time && local(new Date(time)).slice(0, 10);

  function arrange() {
    const before = learned.size ? new Date(Math.min(...[...learned].map(Date.parse)) - 1).toISOString() : "";
    stops = [...new Set([before, ...learned, known])].filter(Boolean).sort((a, b) => Date.parse(a) - Date.parse(b));
    slider.max = String(stops.length);
    slider.value = String(known ? stops.indexOf(known) : stops.length);
    describe(known);
  }
  /** @param {string} time */
  function settle(time) {
    known = time;
    arrange();
    choose(time);
  }
  /** @param {Wire<"Fact">[]} facts */
  function learn(facts) {
    const had = learned.size;
    for (const fact of facts) learned.add(fact.recorded_at);
    if (learned.size > had) arrange();
  }

  // A year is typed a digit at a time.
  date.addEventListener("change", () => date.validity.valid && settle(dayEnd(date.value)));
  slider.addEventListener("input", () => {
    const time = stops[slider.valueAsNumber] ?? "";
    date.value = dayOf(time);
    describe(time);
  });
  slider.addEventListener("change", () => settle(stops[slider.valueAsNumber] ?? ""));

  date.value = dayOf(known);
  arrange();
  const element = h("div", "known", field("As known on", date), field("Step through what it learned", slider), reading);
  return { element, learn };
}
