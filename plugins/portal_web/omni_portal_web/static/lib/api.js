// The token, and requests that carry it. It comes in the link's fragment, which no server is sent.

const KEPT_AS = "omni.token";

let token = takeFromLink() ?? localStorage.getItem(KEPT_AS) ?? "";

// A link that is pasted over an open page changes only the fragment, which loads nothing.
addEventListener("hashchange", () => tokenIn(location.hash) && location.reload());

/** `status` is 0 if omni could not be reached, 401 for a bad token, and 403 for too weak a one. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Sends `json`, or a raw `body`, by POST unless told otherwise. Resolves only to a success. */
export async function request(path, { json, headers, ...options } = {}) {
  const body = json === undefined ? options.body : JSON.stringify(json);
  const type = json === undefined ? {} : { "Content-Type": "application/json" };
  if (!/^[ -~]*$/.test(token)) throw new ApiError(401, "That is not a token.");
  let response;
  try {
    response = await fetch(path, {
      method: body === undefined ? "GET" : "POST",
      ...options,
      body,
      headers: { Authorization: `Bearer ${token}`, ...type, ...headers },
    });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError(0, "omni cannot be reached. Is it running?");
  }
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({}));
    throw new ApiError(response.status, error?.message ?? error ?? `omni answered ${response.status}.`);
  }
  localStorage.setItem(KEPT_AS, token); // only now, so that a wrong link displaces no right one
  return response;
}

/** As `request`, and gives the reply's JSON. */
export async function api(path, options) {
  return (await request(path, options)).json();
}

/** The objects of a response that is a line of JSON each. */
export async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const whole = (rest + read.value).split("\n");
    rest = whole.pop();
    for (const line of whole) if (line) yield JSON.parse(line);
  }
}

/** A WebSocket can set no header, so the token is offered as a subprotocol. */
export function socket(path, protocol) {
  const address = location.origin.replace(/^http/, "ws") + path;
  return new WebSocket(address, [protocol, `openai-insecure-api-key.${token}`]);
}

export const hasToken = () => token !== "";

/** Use a token, or a whole link, that was pasted in. */
export function useToken(text) {
  token = tokenIn(text.slice(text.indexOf("#"))) ?? text.trim();
}

function tokenIn(fragment) {
  return new URLSearchParams(fragment.trim().slice(1)).get("token");
}

function takeFromLink() {
  const found = tokenIn(location.hash);
  if (found) history.replaceState(null, "", location.pathname + location.search);
  return found;
}
