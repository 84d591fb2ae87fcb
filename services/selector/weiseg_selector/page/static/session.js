// Signing in, choosing a pool, and keeping what the page shows up to date.

import { askForToken, call, failureOf, serially } from "./api.js";
import { isEdited } from "./draft.js";
import { fillHand, renewLeases, returnUntouched } from "./leases.js";
import { listen, sendWaiting } from "./outbox.js";
import { refreshCurve } from "./rounds.js";
import * as store from "./store.js";
import { saved, session, visit } from "./store.js";
import { noteAnswer, noteRefusal } from "./trays.js";
import { fillWords } from "./words.js";

const POLL_MILLISECONDS = 2000;
const POLLS_PER_FULL_REFRESH = 5;

export function start() {
  // The address may bring a token, a pool, a name and the mode. The token is kept for this tab only.
  const given = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  store.becomeWriter();
  if (given.has("token")) keepToken(given.get("token"));
  saved.annotator = given.get("annotator") ?? saved.annotator;
  usePool(given.get("pool") ?? sessionStorage.getItem("pool") ?? saved.pool);
  if (given.has("quick")) store.desk().isQuick = given.get("quick") === "1";

  const thenRefresh = (note) => (write, outcome) => {
    note(write, outcome);
    if (!saved.outbox.length) refreshPool(visit);
  };
  listen({ answered: thenRefresh(noteAnswer), refused: thenRefresh(noteRefusal) });
  let pollCount = 0;
  setInterval(() => refresh(++pollCount % POLLS_PER_FULL_REFRESH === 0), POLL_MILLISECONDS);
  refresh();
}

export async function refresh(inFull = true) {
  if (!store.hasWriter()) store.becomeWriter();
  store.endIdleSittings();
  if (!session.rights) {
    if (!session.needsToken) await askForRights();
    if (!session.rights) return;
    inFull = true;
  }
  sendWaiting();
  if (document.hidden && !inFull && visit.status && !visit.statusFailure) return renewLeases(visit);
  refreshPool(visit);
  if (inFull || store.isPoolGone()) refreshPools();
  if (inFull || session.view === "model") refreshCurve(visit);
}

const askForRights = serially(async () => {
  if (session.rights || session.needsToken) return;
  visit.statusFailure = await failureOf(async () => {
    const { rights } = await call("GetRights");
    if (rights.includes("label") || rights.includes("train")) Object.assign(session, { rights, tokenFault: null });
    else askForToken("weakToken");
  });
});

export const refreshPools = serially(() =>
  failureOf(async () => (session.pools = (await call("ListPools")).pools.map(({ name }) => name))),
);

const refreshPool = serially(async (at) => {
  at.statusFailure = await failureOf(async () => {
    at.status = (await call("GetPool", { name: at.pool })).pool;
    // A pool that was deleted and made again has none of the samples in hand.
    if ((store.deskOf(at.pool).poolId ?? at.status.id) !== at.status.id) store.clearDesk(at.pool);
    store.deskOf(at.pool).poolId = at.status.id;
  });
  renewLeases(at);
  if (session.view === "label") fillHand(at);
  if (session.view === "words") fillWords(at);
});

function usePool(pool) {
  sessionStorage.setItem("pool", pool);
  saved.pool = pool;
  store.beginVisit(pool);
}

/** It needs no answer from the server, so the menu always names the pool in use. */
export function choosePool(pool) {
  returnUntouched(visit);
  usePool(pool);
  session.failure = null;
}

function keepToken(token) {
  sessionStorage.setItem("token", token);
  session.needsToken = false;
  // A header cannot hold anything else, and no server has such a token.
  if (!/^[!-~]+$/.test(token)) askForToken("wrongToken");
}

export function signIn(token) {
  session.tokenFault = null;
  keepToken(token.trim());
  return refresh();
}

export function hasUnsavedWork() {
  const drafts = saved.desks.flatMap(({ samples, words }) => [...samples.hand, ...words.hand]);
  return saved.outbox.length > 0 || saved.refused.length > 0 || drafts.some(isEdited);
}

/** Leaves nothing of this person's in the browser. */
export function signOut() {
  returnUntouched(visit);
  store.forgetWork();
  usePool(visit.pool);
  askForToken(null);
  Object.assign(session, { pools: [], failure: null });
}

export function leave() {
  if (session.rights) returnUntouched(visit);
  store.stopWriting();
}
