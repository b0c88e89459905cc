// Calls to the server. The key travels in a header, and never in a URL.

export const key = {
  get: () => sessionStorage.getItem("key") ?? "",
  set: (value) => sessionStorage.setItem("key", value),
};

export async function ask(path, options = {}) {
  const headers = key.get() ? { Authorization: `Bearer ${key.get()}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const content = await response.json().catch(() => ({}));
  if (response.ok) return content;
  if (response.status === 401) dispatchEvent(new Event("key-needed"));
  const error = new Error(content.detail ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
