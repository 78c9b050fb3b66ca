// The text box: marks on doubtful words, and the list of alternatives or completions below it.

import { $, element } from "./dom.js";

const DOUBT = 0.7; // a word is marked below this confidence
const MAX_OPTIONS = 8;
const box = $("text");
let names = []; // {name, keys}
let nameKeys = new Set();
let item = null;
let typed = ""; // the text as the person left it, to which ↑ returns
let marks = []; // [start, end] of each doubtful word within `typed`
let options = [];
let chosen = -1;
let completing = false;

const wordsOf = (text) => text.split(/\s+/).filter(Boolean);
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

export const text = () => wordsOf(box.value).join(" ");

/** Each entry is a name followed by other spellings to find it by. */
export function setNames(entries) {
  names = entries.map((entry) => ({ name: entry[0], keys: entry.map(fold) }));
  names.sort((a, b) => a.name.length - b.name.length);
  nameKeys = new Set(names.map(({ keys }) => keys[0]));
  if (item && box.value !== item.guess && chosen < 0) suggest();
}

/** A name is selected whole, since it is usually retyped; in a sentence the caret goes to the end. */
export function open(newItem, start, selectAll) {
  item = newItem;
  typed = box.value = start;
  marks = start === item.guess ? doubtfulWords(item) : [];
  suggest();
  box.focus();
  box.setSelectionRange(selectAll ? 0 : start.length, start.length);
}

function doubtfulWords({ guess, wordConfidences }) {
  return [...guess.matchAll(/\S+/g)]
    .filter((_, i) => wordConfidences[i] < DOUBT)
    .map((word) => [word.index, word.index + word[0].length]);
}

/** How many elements two sequences share at their start, and how many of the rest at their end. */
function sharedEnds(a, b) {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return [head, tail];
}

/** After an edit, marks move with their words, and a word that was touched loses its mark. */
function edited() {
  const [head, tail] = sharedEnds(typed, box.value);
  const shift = box.value.length - typed.length;
  marks = marks
    .filter(([start, end]) => end <= head || start >= typed.length - tail)
    .map(([start, end]) => (end <= head ? [start, end] : [start + shift, end + shift]));
  typed = box.value;
  suggest();
}

function suggest() {
  const found = typed === item.guess ? [] : completions(fold(typed));
  completing = found.length > 0;
  const all = completing ? found : [...new Set([item.guess, ...item.alternatives])];
  options = all.filter((option) => option && option !== typed).slice(0, MAX_OPTIONS);
  chosen = -1;
  render();
}

/** Names that equal the query, then those that start with it, then those that contain it; short ones first. */
function completions(query) {
  if (!query) return [];
  const rank = (key) => (key === query ? 0 : key.startsWith(query) ? 1 : key.includes(query) ? 2 : 3);
  const ranked = [[], [], [], []];
  for (const { name, keys } of names) ranked[Math.min(...keys.map(rank))].push(name);
  return ranked.slice(0, 3).flat();
}

function choose(index) {
  chosen = index;
  box.value = options[index] ?? typed;
  render();
  $("options").children[index]?.scrollIntoView({ block: "nearest" });
}

/** Move through the options; false if the key should move the caret through a text of several lines instead. */
export function step(direction) {
  const isOneLine = box.clientHeight < 2 * parseFloat(getComputedStyle(box).lineHeight);
  const mayLeave = direction > 0 && (isOneLine || box.selectionEnd === box.value.length);
  if (!options.length || (chosen < 0 && !mayLeave)) return false;
  choose(Math.min(chosen + direction, options.length - 1));
  return true;
}

/** Take the first completion, or select the next doubtful word; false if there is neither. */
export function tab(backwards) {
  if (chosen >= 0) return false;
  if (completing && options.length && !backwards && !nameKeys.has(fold(typed))) return step(1);
  const { selectionStart: from, selectionEnd: to } = box;
  const isAtEnd = from === typed.length && !backwards;
  const mark = backwards ? marks.findLast(([start]) => start < from) : marks.find(([start]) => isAtEnd || start >= to);
  if (mark) box.setSelectionRange(...mark);
  return Boolean(mark);
}

function render() {
  const shown = chosen < 0 ? marks : [];
  const pieces = shown.flatMap(([start, end], i) => [
    box.value.slice(shown[i - 1]?.[1] ?? 0, start),
    element("mark", "", box.value.slice(start, end)),
  ]);
  $("marks").replaceChildren(...pieces, box.value.slice(shown.at(-1)?.[1] ?? 0));
  $("options").replaceChildren(...options.map(renderOption));
  $("options").className = completing ? "names" : "";
  $("choices").hidden = !options.length;
  $("options-name").textContent = completing ? "From the name list" : "The recogniser also heard";
  $("save-name").textContent = !text() ? "No speech" : text() === item.guess ? "Accept" : "Save";
  $("hint").textContent = hint(shown.length);
}

function hint(doubts) {
  if (!text()) return "An empty text says that nobody speaks.";
  if (names.length && !nameKeys.has(fold(text()))) {
    return `Not in the name list.${completing && options.length ? " Tab takes the first match." : ""}`;
  }
  if (!doubts) return "";
  return names.length ? "The recogniser is unsure. Type to replace it." : "Tab selects the next doubtful word.";
}

/** An alternative to a long sentence shows only where it differs, with a few words on either side. */
function renderOption(option, index) {
  const words = wordsOf(option);
  const [head, tail] = completing ? [0, 0] : sharedEnds(words, wordsOf(typed));
  const before = [head > 3 ? "…" : "", ...words.slice(Math.max(0, head - 3), head), ""];
  const after = ["", ...words.slice(words.length - tail).slice(0, 3), tail > 3 ? "…" : ""];
  const different = words.slice(head, words.length - tail).join(" ") || "∅";
  const row = element("li", "", element("span", "quiet", before.join(" ")), different);
  row.append(element("span", "quiet", after.join(" ")));
  Object.assign(row, { role: "option", ariaSelected: index === chosen, onclick: () => choose(index) });
  return row;
}

box.addEventListener("input", edited);
