// The page's copy of the selection and its answers, and all talk with the server.

export const selection = { key: "", title: "", items: [], hasNames: false };
export const answers = new Map();
let revision = 0;

const OVERHEAD = 2; // an utterance takes as long to label as if it were this many seconds longer
const FIRST_PACE = 2.5; // seconds of work for each such second, until the person's own pace is known

export async function call(path, body) {
  const headers = { "Content-Type": "application/json", ...(selection.key && { "X-Selection": selection.key }) };
  const request = { headers, signal: AbortSignal.timeout(60_000) };
  if (body) Object.assign(request, { method: "POST", body: JSON.stringify(body) });
  const response = await fetch(`/api/${path}`, request).catch(() => {
    throw new Error("The server does not answer. Start “asrcore label” again, on the same port.");
  });
  if (response.ok) return response.json();
  const reply = await response.json().catch(() => ({ error: `The server refused (${response.status}).` }));
  throw new Error(reply.error);
}

export async function load() {
  Object.assign(selection, await call("selection"));
  await catchUp();
}

/** Fetch the answers given since the last call, by this tab or any other. */
export async function catchUp() {
  for (const answer of await call(`answers?after=${revision}`)) {
    remember(answer);
    revision = Math.max(revision, answer.revision);
  }
}

/** Resolves once the answer is on disk, to the answer that stands: another, if another tab was first. */
export async function submit(answer) {
  const standing = await call("answers", answer);
  remember(standing);
  await catchUp().catch(() => {}); // the answer is safe; the next call reports a server that has gone
  return standing;
}

function remember(answer) {
  if (answer.revision > (answers.get(answer.id)?.revision ?? 0)) answers.set(answer.id, answer);
}

export const statusOf = (item) => answers.get(item.id)?.status ?? "open";
export const withStatus = (status) => selection.items.filter((item) => statusOf(item) === status);

/** The index of the first item with this status from `start` on, going round; -1 if there is none. */
export function findNext(status, start = 0) {
  const ahead = selection.items.findIndex((item, index) => index >= start && statusOf(item) === status);
  return ahead >= 0 ? ahead : selection.items.findIndex((item) => statusOf(item) === status);
}

/** The median pace of the latest labels, which a coffee break does not move, times the audio that is left. */
export function secondsLeft() {
  const paces = withStatus("labelled")
    .filter((item) => answers.get(item.id).seconds)
    .slice(-40)
    .map((item) => answers.get(item.id).seconds / (item.duration + OVERHEAD))
    .sort((a, b) => a - b);
  const pace = paces.length >= 3 ? paces[paces.length >> 1] : FIRST_PACE;
  return pace * withStatus("open").reduce((sum, item) => sum + item.duration + OVERHEAD, 0);
}
