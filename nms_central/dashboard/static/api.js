// The REST API, with the token of this browser tab.

export const session = {
  get token() { return sessionStorage.getItem("token"); },
  set token(value) { value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token"); },
};

async function request(path, { query = {}, body, ...options } = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const search = new URLSearchParams(given.filter(([, value]) => value != null && value !== ""));
  const headers = { Authorization: `Bearer ${session.token}`, ...options.headers };
  if (body && !(body instanceof FormData)) {
    [body, headers["Content-Type"]] = [JSON.stringify(body), "application/json"];
  }
  const response = await fetch(`api/v1${path}?${search}`, { ...options, headers, body });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(problem.detail);
}

export const get = async (path, query) => (await request(path, { query })).json();
export const send = async (method, path, body) => (await request(path, { method, body })).json();
export const post = (path, body = {}) => send("POST", path, body);

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export async function download(path, query, name = path.split("/").pop()) {
  save(await (await request(path, { query })).blob(), name);
}

// EventSource cannot send a token, so the stream is read here.
export async function* summaries() {
  const reader = (await request("/events")).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { value, done } = await reader.read();
    if (done) return;
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    if (events.length) yield JSON.parse(events.at(-1).split("\ndata: ")[1]);
  }
}
