// All that the page knows, in three parts that differ in how long they last.
//
//   saved    work in progress, kept in the browser through reloads and restarts
//   session  who is signed in, and how the connection is doing
//   visit    what the server last said about the pool in use; a new pool gets a new one
//
// Code changes these and calls `changed`, which saves and draws. A browser's tabs all show the same
// saved work. The one that was used last is the writer: it alone saves, sends and leases.

const WORK = "work-1";
const WRITER = "writer";
const HOUR = 3600_000;
const SITTING_ENDS_AFTER = 4 * HOUR;
const DESK_ENDS_AFTER = 14 * 24 * HOUR;

// `crypto.randomUUID` is missing from a page that is served without TLS.
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const tab = newId();
let lastWritten = null;
let draw = () => {};
let isScheduled = false;

export let saved = read();
export let visit = null;
export const session = {
  rights: null,
  needsToken: false,
  tokenFault: null,
  pools: [],
  view: "label",
  slowCallCount: 0,
  stalled: {},
  failure: null,
  wasTooQuick: false,
  cannotSave: false,
};

function empty() {
  return { pool: "default", annotator: "", desks: [], outbox: [], refused: [] };
}

function read() {
  lastWritten = localStorage.getItem(WORK);
  return JSON.parse(lastWritten) ?? empty();
}

function write() {
  const text = JSON.stringify(saved);
  if (text === lastWritten || !isWriter()) return;
  try {
    localStorage.setItem(WORK, text);
    lastWritten = text;
    session.cannotSave = false;
  } catch {
    session.cannotSave = true;
  }
}

export function changed() {
  if (isScheduled) return;
  isScheduled = true;
  queueMicrotask(() => {
    isScheduled = false;
    write();
    draw();
  });
}

export function drawWith(drawPage) {
  draw = drawPage;
  addEventListener("storage", ({ key }) => {
    if (key !== WORK) return;
    if (isWriter()) {
      // The last writer saved once more before it learned of this one.
      lastWritten = null;
      write();
    } else {
      saved = read();
      draw();
    }
  });
}

export const isWriter = () => localStorage.getItem(WRITER) === tab;
export const hasWriter = () => localStorage.getItem(WRITER) !== null;

export function becomeWriter() {
  if (isWriter()) return;
  localStorage.setItem(WRITER, tab);
  saved = read();
  changed();
}

export function stopWriting() {
  write();
  if (isWriter()) localStorage.removeItem(WRITER);
}

export function forgetWork() {
  saved = empty();
}

export function beginVisit(pool) {
  visit = { pool, status: null, statusFailure: null, curve: null, renewedAt: 0, samples: {}, words: {} };
}

/**
 * One person's work on a pool. It has a tray of samples and a tray of new words. In a tray, `hand` holds
 * drafts, of which the first is on screen, and `history` holds the verdicts that can be undone.
 */
export function deskOf(pool) {
  if (!saved.desks.some((desk) => desk.pool === pool)) {
    const tray = () => ({ hand: [], history: [], addedCount: 0 });
    saved.desks.push({ pool, leaseId: newId(), usedAt: Date.now(), samples: tray(), words: tray() });
  }
  return saved.desks.find((desk) => desk.pool === pool);
}

export const desk = () => deskOf(visit.pool);

export function clearDesk(pool) {
  saved.desks = saved.desks.filter((desk) => desk.pool !== pool);
}

/** This also keeps posts from staying in the browser for ever. */
export function endIdleSittings() {
  saved.desks = saved.desks.filter(({ usedAt }) => Date.now() - usedAt < DESK_ENDS_AFTER);
  for (const { usedAt, samples, words } of saved.desks) {
    if (Date.now() - usedAt < SITTING_ENDS_AFTER) continue;
    for (const tray of [samples, words]) Object.assign(tray, { history: [], addedCount: 0 });
  }
}

export const may = (right) => Boolean(session.rights?.includes(right));
export const isPoolGone = () => visit.statusFailure?.code === "not_found";
