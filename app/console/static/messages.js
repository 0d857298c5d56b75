// The API's messages name its fields and calls. An editor knows the console's labels and pages.

export const FIELD_TITLES = {
  title: "Title",
  version: "Version",
  artist: "Artist",
  album: "Album",
  album_artist: "Album artist",
  disc_number: "Disc number",
  track_number: "Track number",
  year: "Year",
  genre: "Genre",
  composer: "Composer credit",
  work: "Work",
  release_type: "Release type",
  isrc: "ISRC",
  upc: "UPC",
  musicbrainz_album_id: "MusicBrainz album id",
  supplier: "Supplier",
  external_id: "Your id",
};

const OTHER_TITLES = {
  q: "Search",
  prefix: "Folder",
  manifest: "Manifest",
  live_share: "Per cent",
  precision: "Per cent",
  live: "Words for live",
  studio: "Words for studio",
};

function titled(name) {
  const title = FIELD_TITLES[name] ?? OTHER_TITLES[name] ?? name.replaceAll("_", " ");
  return `“${title[0].toUpperCase()}${title.slice(1)}”`;
}

const REWORDINGS = [
  [/Value (\d+) of the field '(\w+)'/g, (_, place, name) => `Line ${place} of ${titled(name)}`],
  [/The (?:field|parameter) '(\w+)'/g, (_, name) => titled(name)],
  [/^(\w+): /, (all, name) => (Object.hasOwn(FIELD_TITLES, name) ? `${titled(name)}: ` : all)],
  [/This external_id belongs to track \w+/, "This id belongs to another track"],
  [/\b(this) external_id\b/i, "$1 id"],
  [/Send on_conflict=replace to replace it/, "To take the new audio, import again with “Replace the audio” ticked"],
  [/DELETE \/v1\/blocks\/\w+ lets it in again/, "Lift the block on the Blocks page to let it in again"],
  [/one of GREENROOM_IMPORT_ROOTS/, "a folder that the server may read"],
  [/with tag_encoding .*/, "with their language chosen under “Older tags”."],
  [/No track has this id/, "There is no such track. It may have been deleted"],
];

export const inEditorsWords = (message) => REWORDINGS.reduce((text, rule) => text.replace(...rule), message);
