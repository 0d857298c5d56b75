// A person's way through one task's review queue. Steps run one at a time, in the order asked for.

import { api } from "./api.js";
import { putLabel } from "./labels.js";
import { session } from "./session.js";
import { titleOf } from "./words.js";

const MAX_PAGE = 200;
const STEPS_KEPT = 100; // Across a reload.

export class ReviewQueue {
  current = null; // The track to answer for, if any is left.
  waiting = 0; // How many tracks the server has in the queue, skipped ones included.
  lastStep = ""; // What the latest step did, in words.
  #task;
  #history; // { track, label } with the track as it was before. A skip has no label.
  #skipped;
  #latest = null;
  #unfinished = 0;

  constructor(task) {
    this.#task = task;
    this.#history = session.recall(`review ${task}`) ?? [];
    this.#skipped = new Set(this.#history.filter(({ label }) => !label).map(({ track }) => track.id));
  }

  get isBusy() {
    return this.#unfinished > 0;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  // A failure also ends the steps that wait behind it: an Undo meant for it must not take back an earlier one.
  #step(work) {
    const earlier = this.isBusy ? this.#latest : Promise.resolve();
    this.#unfinished += 1;
    this.#latest = earlier.then(work).finally(() => {
      this.#unfinished -= 1;
      session.keep(`review ${this.#task}`, this.#history.slice(-STEPS_KEPT));
    });
    return this.#latest;
  }

  async #advance() {
    this.current = null;
    const query = { task: this.#task, limit: Math.min(this.#skipped.size + 1, MAX_PAGE) };
    do {
      const page = await api("review", { query });
      this.waiting = page.waiting;
      this.current = page.items.find((track) => !this.#skipped.has(track.id)) ?? null;
      query.cursor = page.next_cursor;
    } while (!this.current && query.cursor);
  }

  refresh() {
    return this.#step(() => this.#advance());
  }

  answer(track, label) {
    return this.#step(async () => {
      const saved = (await putLabel(track, this.#task, label)).labels[this.#task];
      this.#history.push({ track, label: saved });
      this.lastStep = `Labelled “${titleOf(track)}” ${saved}.`;
      await this.#advance();
    });
  }

  skip(track) {
    return this.#step(() => {
      this.#skipped.add(track.id);
      this.#history.push({ track });
      this.lastStep = `Skipped “${titleOf(track)}”.`;
      return this.#advance();
    });
  }

  revisitSkipped() {
    return this.#step(() => {
      this.#skipped.clear();
      this.#history = this.#history.filter(({ label }) => label);
      this.lastStep = "";
      return this.#advance();
    });
  }

  undo() {
    return this.#step(async () => {
      if (!this.canUndo) return;
      const { track, label } = this.#history.at(-1);
      try {
        this.current = label ? await this.#restore(track) : track;
      } catch (error) {
        if (error.status === 404) this.#history.pop(); // A deleted track must not block the steps before it.
        throw error;
      }
      this.#history.pop();
      this.#skipped.delete(track.id);
      this.lastStep = label
        ? `Undid the label ${label} on “${titleOf(track)}”.`
        : `Undid skipping “${titleOf(track)}”.`;
    });
  }

  // A label that came with the file goes back as unreviewed, which returns the track to the queue.
  async #restore(track) {
    const label = track.labels[this.#task] ?? null;
    const restored = await putLabel(track, this.#task, label, label && { reviewed: track.labels_reviewed[this.#task] });
    this.waiting += 1;
    return restored;
  }
}
