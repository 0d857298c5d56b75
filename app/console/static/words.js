// Numbers and names as people read them.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const clock = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;
export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const facts = (...parts) => parts.filter(Boolean).join(" · ");
export const stem = (name) => name.replace(/\.\w{2,4}$/, "");
export const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());

export function titleOf({ title, version, external_id, track_id, id }) {
  const name = title ?? external_id ?? track_id ?? id;
  return version && !name.includes(version) ? `${name} (${version})` : name;
}

// Only certainty is shown as 100%.
export function percent(share) {
  return share == null ? "–" : `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`;
}

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}
