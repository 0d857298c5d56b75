// Playing a recording. One element plays everything, so that starting another or leaving a page stops the sound.

import { button } from "./controls.js";
import { el, failure, fill } from "./dom.js";
import { clock } from "./words.js";

const NEAR_END_S = 0.25;
const audio = new Audio();
let owner = null;

export function silence() {
  const previous = owner;
  owner = null;
  audio.pause();
  URL.revokeObjectURL(audio.src);
  audio.removeAttribute("src");
  previous?.render();
}

function loadAudio(blob) {
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(blob);
  return new Promise((resolve) => {
    audio.onloadedmetadata = () => resolve(true);
    audio.onerror = () => resolve(false);
  });
}

export class Player {
  #sources;
  #length_s;
  #at_s = 0;
  #turn = null; // Set while the audio is being fetched.
  #cue = null; // Resolves once the place to start from is known.
  #wasMoved = false;
  #watchers = [];
  #button = button(".play", "Play", () => this.toggle());
  #slider = el("input", {
    type: "range",
    step: "any",
    label: "Position",
    oninput: () => this.seek(this.#slider.valueAsNumber),
  });
  #time = el("span.soft.time");
  #problem = el(".stack.problem");
  strip = el(".strip"); // Under the slider, and as wide as the recording is long.
  caption = el(".row.caption");
  controls = el(
    ".row.player",
    this.#button,
    el(".grow.timeline", this.#slider, this.strip),
    this.#time,
    this.caption,
    this.#problem,
  );

  // `sources` are functions that resolve to a Blob or null. At the first play, each is tried until the browser takes one.
  constructor(sources, length_s = 0) {
    this.#sources = sources;
    this.#length_s = length_s;
    this.render();
  }

  get isPlaying() {
    return owner === this && (Boolean(this.#turn) || !audio.paused);
  }

  set length_s(s) {
    this.#length_s = s;
    this.render();
  }

  // Starts from the time that `promise` resolves to, unless the listener chooses another first. Playing waits for it.
  cue(promise) {
    this.#cue = promise.then((s) => this.#wasMoved || this.seek(s));
  }

  // `watcher` is told the position in seconds whenever it moves.
  watch(watcher) {
    this.#watchers.push(watcher);
    watcher(this.#at_s);
  }

  seek(s) {
    this.#at_s = s;
    this.#wasMoved = true;
    if (owner === this && !this.#turn) audio.currentTime = s;
    this.render();
  }

  toggle() {
    if (!this.isPlaying) this.play(this.#at_s > this.#length_s - NEAR_END_S ? 0 : null);
    else if (this.#turn) silence();
    else audio.pause();
  }

  async play(from_s = null) {
    fill(this.#problem);
    if (from_s != null) this.seek(from_s);
    try {
      if (owner === this ? !this.#turn : await this.#take()) await audio.play();
    } catch (error) {
      if (error.name === "AbortError") return; // Paused before it began.
      if (owner === this) silence();
      fill(this.#problem, failure(error.message));
    }
  }

  // Loads the audio into the shared element. False if it is no longer wanted by then.
  async #take() {
    silence();
    owner = this;
    const turn = (this.#turn = Symbol());
    const isWanted = () => owner === this && this.#turn === turn;
    this.render();
    for (const [index, source] of this.#sources.entries()) {
      const blob = await source();
      if (!this.#wasMoved) await this.#cue;
      const isPlayable = blob && isWanted() && (await loadAudio(blob));
      if (!isWanted()) return false;
      if (!isPlayable) continue;
      this.#sources = [() => blob, ...this.#sources.slice(index + 1)];
      this.#turn = null;
      if (Number.isFinite(audio.duration)) this.#length_s = audio.duration;
      audio.currentTime = this.#at_s;
      audio.ontimeupdate = audio.onplay = audio.onpause = () => this.#follow();
      audio.onerror = () => this.#recover();
      return true;
    }
    throw new Error("This browser cannot play the file.");
  }

  #follow() {
    if (owner !== this || this.#turn) return;
    this.#at_s = audio.ended ? this.#length_s : audio.currentTime;
    this.render();
  }

  // The browser has failed part-way through the file.
  #recover() {
    if (owner !== this) return;
    silence();
    if (this.#sources.length === 1) return fill(this.#problem, failure("This browser cannot play the file from here."));
    this.#sources.shift();
    this.play();
  }

  render() {
    this.#button.textContent = !this.isPlaying ? "Play" : this.#turn ? "Loading…" : "Pause";
    this.#slider.max = this.#length_s;
    this.#slider.value = this.#at_s;
    this.#slider.ariaValueText = clock(this.#at_s);
    this.#time.textContent = `${clock(this.#at_s)} / ${clock(this.#length_s)}`;
    for (const watcher of this.#watchers) watcher(this.#at_s);
  }
}
