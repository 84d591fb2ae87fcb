// Calls the server. Requests and replies are the JSON form of the messages in protos/.

import { changed, session } from "./store.js";

const SLOW_MILLISECONDS = 2000;
const TIMEOUT_MILLISECONDS = 15_000;
const LONG_TIMEOUT_MILLISECONDS = 180_000;
const KEEPALIVE_CHARACTERS = 10_000; // browsers refuse to keep a large request alive
// These read a whole pool, and their views say that they are working.
const LONG_CALLS = ["DiscoverWords", "ListContradictions", "DiffModels", "DrawBlindQuestions"];

/** `code` is a gRPC status in lower case, or "unreachable". `message` is the server's, in English. */
export class CallError extends Error {
  constructor(code, message = "") {
    super(message);
    this.code = code;
  }

  /** Whether the same call may succeed later. */
  get isTemporary() {
    return ["unreachable", "unavailable", "deadline_exceeded", "resource_exhausted", "unauthenticated"].includes(
      this.code,
    );
  }
}

export async function call(method, request = {}) {
  const isLong = LONG_CALLS.includes(method);
  const token = sessionStorage.getItem("token");
  const stopWatching = isLong ? () => {} : watchForDelay();
  try {
    return await post(method, request, token, isLong ? LONG_TIMEOUT_MILLISECONDS : TIMEOUT_MILLISECONDS);
  } catch (error) {
    if (error.code === "unauthenticated" && token === sessionStorage.getItem("token")) askForToken("wrongToken");
    throw error;
  } finally {
    stopWatching();
    changed();
  }
}

/** Shows the sign-in form, and says what was wrong with the token if there was one. */
export function askForToken(fault) {
  if (sessionStorage.getItem("token")) session.tokenFault = fault;
  sessionStorage.removeItem("token");
  Object.assign(session, { rights: null, needsToken: true });
}

async function post(method, request, token, timeout) {
  const body = JSON.stringify(request);
  let response, reply;
  try {
    response = await fetch(`api/${method}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body,
      keepalive: body.length < KEEPALIVE_CHARACTERS, // so that it outlives a tab that closes
      signal: AbortSignal.timeout(timeout),
    });
    reply = response.status === 413 ? { code: "invalid_argument" } : await response.json();
  } catch (error) {
    throw new CallError(error.name === "TimeoutError" ? "deadline_exceeded" : "unreachable");
  }
  if (!response.ok) throw new CallError(reply.code ?? "unreachable", reply.message);
  return reply;
}

function watchForDelay() {
  let isSlow = false;
  const timer = setTimeout(() => {
    isSlow = true;
    session.slowCallCount += 1;
    changed();
  }, SLOW_MILLISECONDS);
  return () => {
    clearTimeout(timer);
    if (isSlow) session.slowCallCount -= 1;
  };
}

/** Runs `work`, and gives the CallError that stopped it, or null. Any other error is a bug, and is thrown. */
export async function failureOf(work) {
  try {
    await work();
    return null;
  } catch (error) {
    if (error instanceof CallError) return error;
    throw error;
  }
}

/** Makes `work(key)` run once at a time for each key. Asking while it runs makes it run once more. */
export function serially(work) {
  const runs = new Map();
  const repeat = async (key, run) => {
    try {
      while (run.isWanted) {
        run.isWanted = false;
        await work(key);
        changed();
      }
    } finally {
      runs.delete(key);
      changed();
    }
  };
  return (key) => {
    if (!runs.has(key)) runs.set(key, {});
    const run = runs.get(key);
    run.isWanted = true;
    return (run.done ??= repeat(key, run));
  };
}
