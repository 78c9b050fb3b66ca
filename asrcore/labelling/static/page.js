// Moving from one utterance to the next: keys, saving and progress.

import { $, element, say } from "./dom.js";
import * as editor from "./editor.js";
import * as end from "./end.js";
import * as player from "./player.js";
import { answers, call, catchUp, findNext, load, secondsLeft, selection, statusOf, submit } from "./selection.js";

const END = -1;
const LIST_LENGTH = 17;
let index = END;
let seen = 0; // the revision of the answer that the person has before them
let shownText = "";
let shownAt = 0;
let saving = false;
let reviewing = false; // going through the skipped utterances
const trail = []; // where each answer was given, so that Back retraces jumps

// A draft is text that was typed and not saved. It outlives moving away and reloading.
const draftKey = (item) => `${selection.key} ${item.id}`;

function keepDraft() {
  if (index === END) return;
  const key = draftKey(selection.items[index]);
  if ($("text").value === shownText) sessionStorage.removeItem(key);
  else sessionStorage.setItem(key, $("text").value);
}

function show(target) {
  const item = selection.items[target];
  index = item ? target : END;
  $("work").hidden = !item;
  $("end").hidden = Boolean(item);
  say("problem", "");
  renderProgress();
  if (item) return showItem(item);
  player.close();
  end.focus();
}

function showItem(item) {
  const answer = answers.get(item.id);
  const draft = sessionStorage.getItem(draftKey(item));
  seen = answer?.revision ?? 0;
  shownText = answer?.status === "labelled" ? answer.text : item.guess;
  shownAt = performance.now();
  $("position").textContent = `No. ${index + 1}`;
  $("id").textContent = item.id;
  $("held-out").hidden = !item.heldOut;
  $("status").textContent = draft === null ? (answer?.status ?? "") : "edited, not saved";
  $("back").disabled = index === 0 && !trail.length;
  editor.open(item, draft ?? shownText, selection.hasNames);
  player.open(item.clip);
}

function go(target) {
  if (saving) return;
  keepDraft();
  show(target);
}

function back() {
  const before = index === END ? selection.items.length - 1 : Math.max(0, index - 1);
  if (!saving) go(trail.pop() ?? before);
}

/** The page moves on only when the server has said that the answer is on disk. */
async function answer(status) {
  if (saving) return;
  const item = selection.items[index];
  const text = status === "labelled" ? editor.text() : "";
  keepDraft();
  saving = $("text").readOnly = true;
  try {
    const standing = await submit({ id: item.id, status, text, seen, seconds: (performance.now() - shownAt) / 1000 });
    if (status !== "skipped" && (standing.status !== status || standing.text !== text)) return showConflict(standing);
    if (status !== "skipped") sessionStorage.removeItem(draftKey(item));
    moveOn();
  } catch (error) {
    say("problem", `Not saved. ${error.message}\nYour text is still here: try again when that is put right.`);
  } finally {
    saving = $("text").readOnly = false;
  }
}

function moveOn() {
  const skipped = reviewing ? findNext("skipped", index + 1) : END;
  reviewing = skipped > index;
  trail.push(index);
  end.forgetResult();
  show(reviewing ? skipped : findNext("open", index + 1));
}

function showConflict(standing) {
  seen = standing.revision;
  renderProgress();
  const theirs = standing.status === "labelled" ? `“${standing.text}”` : standing.status;
  say("problem", `Meanwhile another tab or an import saved this as ${theirs}.
Answer again to replace that, or skip to keep it. Both stay in the history.`);
}

function renderProgress() {
  const total = selection.items.length;
  const minutes = Math.round(secondsLeft() / 60);
  const time = minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  const done = selection.items.filter((item) => statusOf(item) !== "open").length;
  Object.assign($("progress"), { max: total || 1, value: done });
  $("count").textContent = `${done} of ${total}`;
  $("time-left").textContent = done === total ? "" : minutes ? `about ${time} left` : "under a minute left";
  $("finish").hidden = index === END;
  const first = Math.max(0, Math.min((index === END ? done : index) - (LIST_LENGTH >> 1), total - LIST_LENGTH));
  const rows = selection.items.slice(first, first + LIST_LENGTH).map((item, i) => renderRow(item, first + i));
  $("list").replaceChildren(...rows);
  if (index === END) end.render();
}

function renderRow(item, position) {
  const status = statusOf(item);
  const text = status === "labelled" ? answers.get(item.id).text || "(no speech)" : item.guess;
  const row = element("li", status, element("span", "", String(position + 1)), element("span", "", text));
  return Object.assign(row, { ariaCurrent: position === index, onclick: () => jump(position) });
}

function jump(target) {
  trail.length = 0;
  go(target);
}

function resume() {
  const open = findNext("open");
  reviewing = open === END;
  jump(reviewing ? Math.max(0, findNext("skipped")) : open);
}

async function runJob(name) {
  const job = await end.follow(name);
  if (job.name === "next" && job.status === "done" && job.result && index === END) await start();
}

const ACTIONS = {
  save: () => (player.isBlocked() && $("text").value === shownText ? player.play(0) : answer("labelled")),
  skip: () => answer("skipped"),
  unusable: () => answer("unusable"),
  back,
  forward: () => jump(index + 1),
  finish: () => go(END),
  replay: () => player.play(0),
  pause: player.togglePause,
  slow: player.toggleSlow,
  adapt: () => runJob("adapt"),
  "next-round": () => runJob("next"),
  resume,
};
const KEYS = { Enter: "save", Escape: "replay", PageUp: "back", PageDown: "forward" };
const ALT_KEYS = { s: "skip", x: "unusable", b: "back", n: "forward", r: "replay", p: "pause", l: "slow" };

function actionOf(event) {
  if (event.ctrlKey || event.metaKey) return undefined;
  if (event.key === "Enter" && event.target instanceof HTMLButtonElement) return undefined;
  // On a Mac, Alt turns the letter into a symbol; the key's place on the keyboard still tells which it was.
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "");
  const action = event.altKey ? ALT_KEYS[letter.toLowerCase()] : KEYS[event.key];
  return index !== END || action === "back" ? action : undefined;
}

function editorTakes(event) {
  if (event.target !== $("text") || saving || event.altKey || event.ctrlKey || event.metaKey) return false;
  if (event.key === "Tab") return editor.tab(event.shiftKey);
  const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  return Boolean(direction) && !event.shiftKey && editor.step(direction);
}

function onKey(event) {
  // While an input method is composing, Enter, Esc and the arrows are its own. Safari tells only by the code 229.
  if (event.isComposing || event.keyCode === 229) return;
  const action = actionOf(event);
  // A key that is held down must not accept guess after guess unheard.
  const isHeld = event.repeat && !["back", "forward"].includes(action);
  if (action || editorTakes(event) || (isHeld && event.key === "Enter")) event.preventDefault();
  if (action && !isHeld) ACTIONS[action]();
}

async function start() {
  try {
    await load();
    document.title = `${selection.title} · asrcore label`;
    $("title").textContent = selection.title;
    show(findNext("open"));
    editor.setNames(await call("names"));
  } catch (error) {
    say("fatal", error.message);
  }
}

for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = () => action();
// A click leaves the caret in the text box.
$("work").onmousedown = (event) => event.target.closest("button, canvas, li") && event.preventDefault();
$("text").addEventListener("input", () => {
  keepDraft();
  if (player.isBlocked()) player.play(0);
});
document.addEventListener("keydown", onKey);
window.addEventListener("focus", () => catchUp().then(renderProgress, () => {}));
await start();
await runJob();
