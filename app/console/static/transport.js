// One HTTP request. It uses XMLHttpRequest, since fetch cannot say how much of an upload has been sent.

import { inEditorsWords } from "./messages.js";

const GATEWAY_STATUSES = [502, 503, 504];

export class ApiError extends Error {
  constructor(message, { code, status, retry_s = 0 }) {
    super(message);
    Object.assign(this, { code, status, retry_s });
  }

  get isTemporary() {
    return ["unreachable", "busy", "unavailable"].includes(this.code);
  }
}

// Resolves to the answer's { status, body }. `onProgress` is told the share of the request that has left the
// browser: below 1, `signal` still keeps it from taking effect.
export async function send(url, { method = "GET", headers = {}, body, blob, signal, onProgress = () => {} } = {}) {
  signal?.throwIfAborted();
  const request = new XMLHttpRequest();
  const abort = () => request.abort();
  request.open(method, url);
  request.responseType = blob ? "blob" : "text";
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  request.upload.onprogress = ({ loaded, total }) => body instanceof FormData && onProgress(loaded / total);
  onProgress(body instanceof FormData ? 0 : 1);
  signal?.addEventListener("abort", abort);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  signal?.removeEventListener("abort", abort);
  signal?.throwIfAborted();

  const { status, response } = request;
  if (status >= 200 && status < 300) return { status, body: blob ? response : JSON.parse(response || "null") };
  onProgress(0);
  // A proxy that cannot reach the server answers for it, and without a problem document.
  const isProblem = request.getResponseHeader("Content-Type")?.includes("problem+json");
  if (!status || (GATEWAY_STATUSES.includes(status) && !isProblem))
    throw new ApiError("The server cannot be reached.", { code: "unreachable" });
  const { detail = `The server answered ${status}.`, code } = isProblem ? await new Response(response).json() : {};
  const retry_s = Number(request.getResponseHeader("Retry-After")) || 1;
  throw new ApiError(inEditorsWords(detail), { code, status, retry_s });
}
