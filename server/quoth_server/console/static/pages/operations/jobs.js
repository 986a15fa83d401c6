import { go } from "../../core/address.js";
import { call } from "../../core/api.js";
import { badge, h } from "../../core/dom.js";
import { may } from "../../core/session.js";
import { moment } from "../../core/time.js";
import { named, spaced } from "../../core/words.js";
import { button, toast } from "../../widgets/actions.js";
import { asking } from "../../widgets/dialogs.js";
import { onChange, select } from "../../widgets/fields.js";
import { heading } from "../../widgets/heading.js";
import { paged, pagesOf } from "../../widgets/paged.js";
import { empty } from "../../widgets/states.js";
import { table } from "../../widgets/table.js";

/** @type {Record<string, "plain" | "good" | "warn" | "bad">} */
const TONES = { queued: "plain", running: "warn", succeeded: "good", failed: "bad", cancelled: "plain" };

/** @param {Wire<"Job">} job */
const stateOf = (job) => named(job.state, "JOB_STATE");

/** @param {Wire<"Job">} job @param {() => unknown} after */
function steering(job, after) {
  if (stateOf(job) === "succeeded" || !may("write")) return null;
  if (["failed", "cancelled"].includes(stateOf(job))) {
    async function retry() {
      await call("JobService/RetryJob", { id: job.id });
      toast("Queued again.");
      await after();
    }
    return button("Retry", retry, "small");
  }
  const run = () => call("JobService/CancelJob", { id: job.id });
  return asking(
    "Stop",
    {
      title: "Stop this job?",
      text: "Its work stays undone until you retry it.",
      verb: "Stop the job",
      danger: true,
      run,
      after,
    },
    "small",
  );
}

/** @param {Visit} visit @returns {Promise<Child>} */
export async function render({ params, signal, reload }) {
  const states = params.state ? [`JOB_STATE_${params.state.toUpperCase()}`] : [];
  const jobs = paged({
    ...pagesOf(
      (page_token) => call("JobService/ListJobs", { states, page_size: 50, page_token }, signal),
      (page) => page.jobs,
    ),
    draw: (rows) =>
      table("Jobs", rows, [
        ["Job", (job) => [h("b", {}, spaced(job.kind)), job.error && h("p", "muted", job.error)]],
        ["Scope", (job) => job.scope],
        ["State", (job) => badge(stateOf(job), TONES[stateOf(job)]), "tight"],
        ["Attempts", (job) => String(job.attempts), "number"],
        ["Updated", (job) => moment(job.updated_at), "tight"],
        ["Actions", (job) => steering(job, reload), "actions"],
      ]),
    none: () =>
      params.state
        ? empty(`No ${params.state} jobs`, "Choose another state to see the rest.")
        : empty("No jobs", "Storing or importing records queues some."),
  });
  await jobs.ready;
  const picker = select(
    "State",
    "state",
    [["", "Any"], ...Object.keys(TONES).map((state) => [state, state])],
    params.state,
  );
  return [
    heading(
      "Jobs",
      "Background work in all of this key's scopes, newest first.",
      onChange(picker, (state) => go("operations/jobs", { state })),
      button("Refresh", reload),
    ),
    jobs.element,
  ];
}
