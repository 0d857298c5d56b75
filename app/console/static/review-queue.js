// A person's way through one task's review queue. Steps run one at a time, in the order asked for.
// Other people work on the same tracks meanwhile, and no step overwrites what they did.

import { api } from "./api.js";
import { labelOf, putLabel, undoLabel } from "./labels.js";
import { session } from "./session.js";
import { titleOf } from "./words.js";

const MAX_PAGE = 200;
const STEPS_KEPT = 100; // Across a reload.
const MEANWHILE = { 404: "has been deleted", 409: "has been labelled by someone else" };

export class ReviewQueue {
  current = null; // The track to answer for, if any is left.
  waiting = 0; // How many tracks the server has in the queue, skipped ones included.
  lastStep = ""; // What the latest step did, in words.
  #task;
  #history; // { id, title, label, previous }. A skip has only the first two.
  #skipped;
  #latest = null;
  #unfinished = 0;

  constructor(task) {
    this.#task = task;
    this.#history = session.recall(`steps ${task.name}`) ?? [];
    this.#skipped = new Set(this.#history.filter(({ label }) => !label).map(({ id }) => id));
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
      session.keep(`steps ${this.#task.name}`, this.#history.slice(-STEPS_KEPT));
    });
    return this.#latest;
  }

  async #advance() {
    this.current = null;
    const query = { task: this.#task.name, limit: Math.min(this.#skipped.size + 1, MAX_PAGE) };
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
    const { id } = track;
    const [title, previous] = [titleOf(track), labelOf(track, this.#task)];
    return this.#step(async () => {
      try {
        const now = await api(`tracks/${id}`);
        if (now.sha256 !== track.sha256) {
          this.current = now;
          throw new Error(`“${title}” has a new file, so your answer was not saved. Listen to it again.`);
        }
        const saved = await putLabel(id, this.#task, { label, expected: previous });
        this.#history.push({ id, title, previous, label: saved.labels[this.#task.name] });
      } catch (error) {
        if (!MEANWHILE[error.status]) throw error;
        await this.#advance();
        throw new Error(`“${title}” ${MEANWHILE[error.status]}, so your answer was not saved.`);
      }
      this.lastStep = `Labelled “${title}” ${this.#history.at(-1).label}.`;
      await this.#advance();
    });
  }

  skip(track) {
    return this.#step(() => {
      this.#skipped.add(track.id);
      this.#history.push({ id: track.id, title: titleOf(track) });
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

  // A label that came with the file goes back as unreviewed, which returns the track to the queue.
  undo() {
    return this.#step(async () => {
      if (!this.canUndo) return;
      const { id, title, label, previous } = this.#history.at(-1);
      try {
        this.current = await (label ? undoLabel(id, this.#task, label, previous) : api(`tracks/${id}`));
      } catch (error) {
        if (!MEANWHILE[error.status]) throw error;
        this.#history.pop(); // It must not block the steps before it.
        throw new Error(`“${title}” ${MEANWHILE[error.status]}, so that step was not undone.`);
      }
      this.#history.pop();
      this.#skipped.delete(id);
      if (label) this.waiting += 1;
      this.lastStep = label ? `Undid the label ${label} on “${title}”.` : `Undid skipping “${title}”.`;
    });
  }
}
