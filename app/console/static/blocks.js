// The deleted tracks that are kept out of uploads and imports.

import { api } from "./api.js";
import { ask, button, table } from "./controls.js";
import { card, el, empty, link } from "./dom.js";
import { pager } from "./pager.js";
import { session } from "./session.js";
import { facts, moment, titleOf } from "./words.js";

function remaining({ remaining_track_ids: ids }) {
  const links = ids.map((id, index) => [index > 0 && ", ", link(`#catalogue/${id}`, `track ${index + 1}`)]);
  return ids.length > 0 && el("small", "Still in the catalogue with the same audio: ", links);
}

export function blocksPage() {
  function lift(block) {
    const body = el("p", `Uploads and imports may bring “${titleOf(block)}” again. The deleted track is not restored.`);
    ask({ title: "Lift this block?", body, verb: "Lift" }, async (_, call) => {
      await api(`blocks/${block.id}`, { method: "DELETE", ...call });
      list.refresh();
    });
  }

  const cells = (block) => [
    [titleOf(block), el("small", facts(block.artist, block.title && block.external_id)), remaining(block)],
    [block.blocks_audio && "its audio", block.external_id && "its id"].filter(Boolean).join(" and "),
    moment(block.created_at),
    session.may("write") &&
      el(
        ".row.end.actions",
        button("", "Lift", () => lift(block)),
      ),
  ];
  const list = pager({
    fetchPage: (query) => api("blocks", { query }),
    render: (blocks) =>
      blocks.length
        ? table(["Track", "Kept out by", "Since", ""], blocks, cells)
        : empty("Nothing is blocked. When you delete a track, you can keep it out of later imports and uploads."),
  });
  return [el("h1", "Blocks"), card(null, list.node)];
}
