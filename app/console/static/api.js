// Calls to the public API, which wait out a busy server or a lost connection.
// Addresses are relative, so that the console works under a proxy's sub-path.

import { pause } from "./dom.js";
import { notice } from "./notices.js";
import { session } from "./session.js";
import { ApiError, send } from "./transport.js";
import { size } from "./words.js";

const MAX_ATTEMPTS = 4;
const MAX_UPLOADS = 3; // Browsers open six connections to a host; the rest are left for pages.
const RECONNECT_MS = 1500;

let reconnection = null;

async function reconnect() {
  const shown = notice("The server cannot be reached. Trying again…");
  const answers = () =>
    send("v1/me").then(
      () => true,
      (error) => error.code !== "unreachable",
    );
  do await pause(RECONNECT_MS);
  while (!(await answers()));
  shown.remove();
  reconnection = null;
}

// Waiting for the connection, or for the key's other calls, uses up no attempt.
async function persist(attempt, signal) {
  for (let failures = 0; ;) {
    try {
      return await attempt();
    } catch (error) {
      if (error.status !== 429 && (!error.isTemporary || ++failures === MAX_ATTEMPTS)) throw error;
      const wait = error.code === "unreachable" ? (reconnection ??= reconnect()) : pause(1000 * error.retry_s);
      await Promise.race([wait, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
    }
  }
}

const uploading = new Set();

// An upload past the key's limit would only be refused, and then sent again.
async function inTurn(work) {
  while (uploading.size >= Math.min(session.identity?.max_in_flight || MAX_UPLOADS, MAX_UPLOADS)) {
    await Promise.race(uploading);
  }
  const outcome = work();
  const place = outcome.catch(() => {}).then(() => uploading.delete(place));
  uploading.add(place);
  return outcome;
}

// A browser reports a file that it cannot read as if the network had failed.
const checkReadable = (file) =>
  file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new ApiError("The file cannot be read. It may have been moved or changed.", { code: "unreadable" });
    });

async function formOf(files, fields = {}) {
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  const limit = session.identity?.max_upload_bytes;
  if (bytes > limit) {
    const subject = files.length > 1 ? "Together the files are" : "The file is";
    throw new ApiError(`${subject} ${size(bytes - limit)} over the server's limit of ${size(limit)}.`, {
      code: "too_large",
    });
  }
  await Promise.all(files.map(checkReadable));
  const form = new FormData();
  for (const file of files) form.append("file", file);
  for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
  return form;
}

// A header holds bytes, and a browser refuses any other character.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

// Resolves to the answer's { status, body }. `fields` go in the form beside `files`. Signing out ends the call.
export async function exchange(path, options = {}) {
  const { method, query = {}, json, files, fields, blob, onProgress, key = session.key } = options;
  const signal = AbortSignal.any([session.signal, options.signal].filter(Boolean));
  const body = files ? await formOf(files, fields) : json && JSON.stringify(json);
  const request = { method: method ?? (body ? "POST" : "GET"), body, blob, signal, onProgress, headers: {} };
  request.headers.Authorization = `Bearer ${asBytes(key)}`;
  if (json) request.headers["Content-Type"] = "application/json";
  if (request.method === "POST")
    request.headers["Idempotency-Key"] = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value) search.append(name, value);
  }
  const call = () => persist(() => send(`v1/${path}?${search}`, request), signal);
  try {
    return await (files ? inTurn(call) : call());
  } catch (error) {
    if (error.status === 401 && key && key === session.key)
      session.end("Your key no longer works. It may have been revoked.");
    throw error;
  }
}

export const api = async (path, options) => (await exchange(path, options)).body;

// For a `catch`: what is not there becomes null.
export function nullIfMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}
