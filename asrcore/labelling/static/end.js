// The last screen: what was done, adapting, and the next round.

import { $, element, say } from "./dom.js";
import { call, selection, withStatus } from "./selection.js";

const RUNNING = { adapt: "Adapting.", next: "Selecting the next round." };
let job = { status: "idle" };

export function render() {
  const [labelled, unusable, skipped, open] = ["labelled", "unusable", "skipped", "open"].map(withStatus);
  const seconds = labelled.reduce((sum, item) => sum + item.duration, 0);
  const speech = seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
  const tally = { labelled: labelled.length, "of speech": speech, unusable: unusable.length, skipped: skipped.length };
  const figure = ([name, value]) => element("div", "", element("dt", "", name), element("dd", "", String(value)));
  $("tally").replaceChildren(...Object.entries(tally).filter(([, value]) => value).map(figure));
  const round = selection.items.at(-1)?.round ?? 1;
  $("end-title").textContent = open.length ? `${open.length} still to label` : `Round ${round} is done`;
  $("resume").textContent = open.length ? "Go on labelling" : skipped.length ? "Try the skipped ones" : "Look back";
  $("resume").hidden = !selection.items.length;
  renderJob();
}

function renderJob() {
  const running = job.status === "running";
  const adapted = job.name === "adapt" && job.status === "done";
  const exhausted = job.name === "next" && job.result === 0;
  say("job-progress", running ? `${RUNNING[job.name]} ${job.progress}` : "");
  say("job-result", adapted || job.status === "failed" ? job.result : exhausted ? "Nothing is left to select." : "");
  say("job-warnings", (job.warnings ?? []).join("\n"));
  $("job-result").className = job.status;
  $("adapt").disabled = $("next-round").disabled = running;
  $("adapt").className = adapted ? "" : "primary";
  $("next-round").className = adapted ? "primary" : "";
}

/** After a new answer, the last result no longer describes the labels. */
export function forgetResult() {
  if (job.status !== "running") job = { status: "idle" };
}

export const focus = () => $("end").querySelector(".primary").focus();

/** Start the job `name`, or without a name look for one that is running. Resolves to the job once it has ended. */
export async function follow(name) {
  try {
    job = await (name ? call(`job/${name}`, {}) : call("job"));
    while (job.status === "running") {
      renderJob();
      await new Promise((resolve) => setTimeout(resolve, 300));
      job = await call("job");
    }
  } catch (error) {
    job = { status: "failed", result: error.message };
  }
  renderJob();
  if (!$("end").hidden) focus();
  return job;
}
