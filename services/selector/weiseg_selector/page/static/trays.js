// Verdicts on samples and on new words. Each takes effect on screen at once, and its write follows.

import { isEdited, undoEdit } from "./draft.js";
import { enqueue } from "./outbox.js";
import { desk, deskOf, saved, visit } from "./store.js";

const UNDO_STEPS = 50;

/** Puts a draft on screen. The one that was there waits behind it, unless it was only being looked at. */
export function bringForward(tray, draft) {
  tray.hand = [draft, ...tray.hand.filter((other) => other.id !== draft.id && (other.isLeased || isEdited(other)))];
}

/** Puts away the draft on screen. `write` stores the verdict, and `undo` is the write that takes it back. */
export function pass(trayName, { write = null, undo = null, isAddition = false } = {}) {
  const tray = desk()[trayName];
  const draft = tray.hand.shift();
  const writeId = write && enqueue({ ...inPool(write), trayName, draft });
  tray.history = [...tray.history, { draft, writeId, undo, isAddition }].slice(-UNDO_STEPS);
  if (isAddition) tray.addedCount += 1;
  visit[trayName].shortage = null;
}

export const canUndo = (tray) => tray.history.length > 0 || (tray.hand.length > 0 && isEdited(tray.hand[0]));

/** Takes back the last edit or, with none left, the last verdict. */
export function undo(trayName) {
  const tray = desk()[trayName];
  if (!canUndo(tray)) return;
  if (tray.hand.length && isEdited(tray.hand[0])) return undoEdit(tray.hand[0]);
  const step = tray.history.pop();
  const draft = structuredClone(step.draft);
  uncount(tray, step);
  if (step.undo) {
    // An undone correction shows the label that stands again. Anything else comes back leased, as it was left.
    while (draft.version && isEdited(draft)) undoEdit(draft);
    Object.assign(draft, { isLeased: !draft.version, isLost: false });
    enqueue({ ...inPool(step.undo), trayName, draft: step.draft, undoes: step.writeId });
  }
  bringForward(tray, draft);
}

function inPool({ method, request }) {
  return { method, request: { pool: visit.pool, ...request } };
}

function uncount(tray, step) {
  if (step.isAddition) tray.addedCount -= 1;
  step.isAddition = false;
}

/** An undo must name the version that its write made, and may have been asked for before that was known. */
export function noteAnswer(write, reply) {
  if (!reply.versions) return;
  const { tray, step } = stepOf(write);
  if (reply.addedCount + reply.correctedCount > 0) {
    const undos = [step?.undo, ...saved.outbox.filter((later) => later.undoes === write.id)];
    for (const one of undos) if (one) one.request.version = reply.versions[0];
    return;
  }
  // The same words were stored already, perhaps by somebody else, so there is nothing of ours to undo.
  cancelUndo(write);
  if (!step) return;
  step.undo = null;
  uncount(tray, step);
}

/** Keeps a refused write, with its draft, until the person has decided about it. */
export function noteRefusal(write, { code, message }) {
  if (write.trayName) {
    const { tray, step } = stepOf(write);
    if (cancelUndo(write)) return; // they had taken it back anyway
    if (step) uncount(tray, step);
    tray.history = tray.history.filter((other) => other !== step);
    if (write.undoes) tray.hand = tray.hand.filter((draft) => draft.id !== write.draft.id);
  }
  saved.refused.push({ ...write, code, message });
}

function stepOf(write) {
  const tray = deskOf(write.request.pool)[write.trayName];
  return { tray, step: tray.history.find((step) => step.writeId === write.id) };
}

/** Whether an undo of this write was waiting. */
function cancelUndo(write) {
  const count = saved.outbox.length;
  saved.outbox = saved.outbox.filter((later) => later.undoes !== write.id);
  return saved.outbox.length < count;
}
