// Talks to the daemon. vesica/page/live.py describes the socket.

import { link, takeNews } from "./beds.js";

const RETRY_MS = 1000;
const PATIENCE_MS = 8000;
const DIARY_PATIENCE_MS = 60000;
const UNREACHED = "The monitor did not answer. See whether this took effect before you try again.";

let token = localStorage.getItem("token") ?? "";

export function setToken(typed) {
  const escape = (byte) => `%${byte.toString(16).padStart(2, "0")}`;
  token = Array.from(new TextEncoder().encode(typed), escape).join("");
  localStorage.setItem("token", token);
}

async function request(path, { patience_ms = PATIENCE_MS, ...options } = {}) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  try {
    return await fetch(`api/${path}`, { ...options, headers, signal: AbortSignal.timeout(patience_ms) });
  } catch {
    throw new Error(UNREACHED);
  }
}

export const isRefused = async () => (await request("beds")).status === 401;

export async function get(bed, path, options) {
  const response = await request(`beds/${encodeURIComponent(bed)}/${path}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function getDiary(bed, wear) {
  const query = new URLSearchParams({ timezone: Intl.DateTimeFormat().resolvedOptions().timeZone });
  return (await get(bed, `wears/${wear}/diary?${query}`, { patience_ms: DIARY_PATIENCE_MS })).blob();
}

let unanswered = null;

/** Sent again after a lost answer, a command keeps its id, so that it cannot happen twice. */
export async function send(bed, command) {
  const key = JSON.stringify([bed, command]);
  if (unanswered?.key !== key) unanswered = { key, id: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const body = JSON.stringify({ id: unanswered.id, ...command });
  const response = await request(`beds/${encodeURIComponent(bed)}/commands`, { method: "POST", body });
  unanswered = null;
  const isReply = response.headers.get("Content-Type")?.startsWith("application/json");
  const reply = isReply ? await response.json() : { error: await response.text() };
  if (!reply.ok) throw new Error(reply.error);
  return reply;
}

/** Stay connected for good. `view` gives what the page shows, and `changed` is called after all news. */
export async function connect({ view, changed, refused }) {
  for (;;) {
    try {
      if (await isRefused()) await refused();
      await converse(view, changed);
    } catch {
      // The page already shows that the daemon is away.
    }
    link.open = false;
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

function converse(view, changed) {
  return new Promise((ended) => {
    const address = new URL("api/live", location.href.replace(/^http/, "ws"));
    const socket = new WebSocket(address, token ? ["vesica", `token.${token}`] : ["vesica"]);
    // A network that drops away closes nothing.
    let patience = setTimeout(end, PATIENCE_MS);

    function end() {
      clearTimeout(patience);
      socket.onmessage = socket.onclose = null;
      socket.close();
      ended();
    }

    socket.onclose = end;
    socket.onopen = () => {
      link.connections += 1;
      socket.send(JSON.stringify(view()));
    };
    socket.onmessage = ({ data }) => {
      clearTimeout(patience);
      patience = setTimeout(end, PATIENCE_MS);
      takeNews(JSON.parse(data));
      changed(); // first, so that a page that fails to draw falls silent and is not counted as audible
      socket.send(JSON.stringify(view()));
    };
  });
}
