// Plays a clip and draws its waveform.

import { $ } from "./dom.js";

const audio = new Audio();
const canvas = $("waveform");
const BAR = 4; // pixels from one bar of the waveform to the next
let current = null; // the clip that was asked for last
let peaks = []; // the largest sample of every 2 ms, scaled so that the largest of all is 1
let blocked = false;

/** A browser plays nothing until the person has pressed a key or clicked. */
export const isBlocked = () => blocked;

export async function open(clip) {
  close();
  current = clip;
  try {
    const response = await fetch(`/${clip}`);
    if (!response.ok) throw new Error(response.statusText);
    const file = await response.blob();
    const sound = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(await file.arrayBuffer());
    if (current !== clip) return;
    peaks = findPeaks(sound.getChannelData(0));
    audio.src = URL.createObjectURL(file);
    play(0);
  } catch {
    if (current === clip) $("audio-notice").textContent = "This clip could not be loaded.";
  }
}

export function close() {
  const file = audio.src;
  audio.removeAttribute("src");
  audio.load();
  URL.revokeObjectURL(file);
  [current, peaks, blocked] = [null, [], false];
  $("audio-notice").textContent = "";
  draw();
}

export function play(from) {
  if (!peaks.length) return current && open(current);
  blocked = false;
  $("audio-notice").textContent = "";
  audio.currentTime = from;
  audio.play().catch((error) => {
    if (error.name !== "NotAllowedError") return;
    blocked = true;
    $("audio-notice").textContent = "Press Enter to start listening.";
  });
  draw();
}

/** Going on starts a second earlier, so that no word is cut. */
export function togglePause() {
  if (audio.paused) play(audio.ended ? 0 : Math.max(0, audio.currentTime - 1));
  else audio.pause();
}

export function toggleSlow() {
  const slow = audio.playbackRate === 1;
  audio.playbackRate = audio.defaultPlaybackRate = slow ? 0.7 : 1;
  $("slow").setAttribute("aria-pressed", slow);
}

function findPeaks(samples) {
  const found = new Float32Array(Math.ceil(samples.length / 32));
  samples.forEach((sample, i) => (found[i >> 5] = Math.max(found[i >> 5], Math.abs(sample))));
  const largest = found.reduce((a, b) => Math.max(a, b), 1e-3);
  return found.map((peak) => peak / largest);
}

function draw() {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const duration = (peaks.length && audio.duration) || 0;
  $("clock").textContent = duration ? `${audio.currentTime.toFixed(1)} / ${duration.toFixed(1)} s` : "";
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [heard, ahead] = ["--accent", "--wave"].map((name) => getComputedStyle(canvas).getPropertyValue(name));
  for (let x = 0; x < width && peaks.length; x += BAR) {
    const [first, last] = [x, x + BAR].map((edge) => Math.floor((edge / width) * peaks.length));
    const peak = peaks.subarray(first, last + 1).reduce((a, b) => Math.max(a, b), 0);
    const length = Math.max(2, height * peak ** 0.7); // the power lifts quiet consonants into view
    pen.fillStyle = x / width < audio.currentTime / duration ? heard : ahead;
    pen.fillRect(x, (height - length) / 2, BAR - 1.5, length);
  }
}

let frame = 0;
function animate() {
  cancelAnimationFrame(frame);
  draw();
  if (!audio.paused) frame = requestAnimationFrame(animate);
}

audio.onplay = audio.onloadedmetadata = animate;
canvas.onclick = (event) => play((event.offsetX / canvas.clientWidth) * audio.duration || 0);
new ResizeObserver(draw).observe(canvas);
