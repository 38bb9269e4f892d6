import { useEffect, useState } from "./lib/hooks.js";

const pollMillis = 2000;
const timeoutMillis = 15000;

// With this header a refusal comes back at once, and does not wait for the browser's login dialog.
const headers = { "X-Requested-With": "topicwarden-console" };

/** The path of a namespace under api/v1, or of something in it. */
export const pathIn = (...segments) => ["namespaces", ...segments.map(encodeURIComponent)].join("/");

/** Reports whether an error says that the reader's token or login is not accepted. */
export const isRefusal = (error) => error?.status === 401 || error?.status === 403;

/** Resolves to { data } or { error }. An error has no status if the gateway did not answer. */
async function get(path) {
  // Not a relative address: fetch refuses one that inherits a user and password from the page's.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  try {
    const reply = await fetch(url, { headers, signal: AbortSignal.timeout(timeoutMillis) });
    if (reply.ok) return { data: await reply.json() };
    const body = reply.headers.get("Content-Type") === "application/json" ? await reply.json() : { error: await reply.text() };
    return { error: { status: reply.status, message: body.error ?? body.message } };
  } catch {
    return { error: { message: "the gateway does not answer" } };
  }
}

/**
 * Returns the latest answer to a path, as { data } or { error }, and {} before the first. An error replaces the data,
 * so old figures are never shown. Polling ends at a refusal, since each would count as a failed login.
 */
export function usePoll(path) {
  const [answer, setAnswer] = useState({});
  useEffect(() => {
    let timer, ended;
    const pollWhenVisible = () => (document.hidden ? (timer = setTimeout(pollWhenVisible, pollMillis)) : poll());
    async function poll() {
      const latest = await get(path);
      if (ended) return;
      setAnswer({ ...latest, path });
      if (!isRefusal(latest.error)) timer = setTimeout(pollWhenVisible, pollMillis);
    }
    poll();
    return () => {
      ended = true;
      clearTimeout(timer);
    };
  }, [path]);
  return answer.path === path ? answer : {};
}
