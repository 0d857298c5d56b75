// The admin's own words for live and studio.

import { api } from "./api.js";
import { field, form } from "./controls.js";
import { el, fill, laterCard } from "./dom.js";

const ABOUT =
  "A word or phrase here decides what a title, version or album name says, such as “keikka” for live, " +
  "or a band's “Live Wire” for studio. Write one on each line.";

// `onSaved` is called once the stored tracks are being judged again.
export function ownWords(onSaved) {
  const saved = el("small", { role: "status" });
  const box = ([name, words]) =>
    field(`Words for ${name}`, el("textarea", { name, rows: 3, value: words.join("\n"), oninput: () => fill(saved) }));
  const lines = (text) => text.split("\n").filter((line) => line.trim());

  async function save(values) {
    const json = Object.fromEntries([...values].map(([name, text]) => [name, lines(text)]));
    await api("admin/words", { method: "PUT", json });
    fill(saved, "Saved. The stored tracks are being judged again.");
    onSaved();
  }

  return laterCard("Your own words", "Loading…", async () => {
    const boxes = el(".fields", Object.entries(await api("admin/words")).map(box));
    const build = (submit) => [el("p.soft", ABOUT), boxes, el(".row", submit, saved)];
    return form(".stack", el("button", "Save words"), build, save);
  });
}
