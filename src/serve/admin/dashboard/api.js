const PATIENCE = 60_000;
const BUSY_PAUSE = 500;
const BUSY_ATTEMPTS = 20;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function send(url) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE);
  try {
    const response = await fetch(url, { signal: patience.signal });
    return { status: response.status, isJson: response.headers.get("Content-Type") === "application/json", text: await response.text() };
  } catch {
    throw new Error("The daemon does not answer. Check that mirror serve is running.");
  } finally {
    clearTimeout(timer);
  }
}

/** One page of /api/v1/. Throws an Error that is fit to show. */
export async function get(page, parameters = {}) {
  // The page's own URL may have a login in it, which fetch would refuse.
  const url = new URL(`api/v1/${page}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);
  let reply = await send(url);
  for (let attempt = 1; reply.status === 503 && attempt < BUSY_ATTEMPTS; attempt++) {
    await pause(BUSY_PAUSE);
    reply = await send(url);
  }
  if (reply.status !== 200) {
    throw new Error(reply.isJson ? JSON.parse(reply.text).error : reply.text.trim());
  }
  return JSON.parse(reply.text);
}
