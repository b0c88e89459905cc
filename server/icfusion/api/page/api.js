// Calls to the server. The key travels in a header, and never in a URL.

const PATIENCE_MS = 45_000; // an upload may take 30 s, and its answer 10 s

export const key = {
  get: () => sessionStorage.getItem("key") ?? "",
  set: (value) => sessionStorage.setItem("key", value),
};

/** `status` is HTTP's, or 0 if no answer came. */
export class ServerError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Gives `{ content, headers }`. `read` names how the body is read: "json", "blob" or "text". */
export async function call(path, { json, read = "json", patience = PATIENCE_MS, ...options } = {}) {
  const limit = AbortSignal.timeout(patience);
  const sentKey = key.get();
  const request = {
    body: json && JSON.stringify(json),
    ...options,
    signal: AbortSignal.any([limit, options.signal].filter(Boolean)),
    headers: {
      ...(sentKey && { Authorization: `Bearer ${sentKey}` }),
      ...(json && { "Content-Type": "application/json" }),
      ...options.headers,
    },
  };
  let response;
  try {
    response = await fetch(path, request);
    if (response.ok) return { content: await response[read](), headers: response.headers };
  } catch {
    throw new ServerError(limit.aborted ? "The server does not answer." : "The server cannot be reached.");
  }
  if (response.status === 401 && sentKey === key.get()) dispatchEvent(new Event("key-needed"));
  const problem = await response.json().catch(() => ({}));
  throw new ServerError(problem.detail ?? `The server answered ${response.status}.`, response.status);
}

export const ask = async (path, options) => (await call(path, options)).content;
export const cameraPath = (name) => `cameras/${encodeURIComponent(name)}`;
export const settingsPath = (name) => `settings/${cameraPath(name)}`;
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

const lanes = Array.from({ length: 3 }, () => Promise.resolve());

/** Pictures take turns on a few connections, so that the browser always has one left for the status. */
export function inTurn(work) {
  const result = lanes.shift().then(work);
  lanes.push(result.catch(() => {}));
  return result;
}
