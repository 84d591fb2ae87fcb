// What a person does with the sample on screen, and how any other text gets there.

import { call } from "./api.js";
import { annotationOf, draftOf, editToMatch, isEdited, judge, move, unanswered, wordsOf } from "./draft.js";
import { fillHand, LEASE_SECONDS } from "./leases.js";
import { flush } from "./outbox.js";
import { desk, deskOf, isPoolGone, saved, visit } from "./store.js";
import { bringForward, pass } from "./trays.js";

const VERSIONS_SHOWN = 5;

export const sampleOnScreen = () => (isPoolGone() ? undefined : desk().samples.hand[0]);
export const isQuickMode = () => desk().isQuick ?? visit.status?.settings.quick ?? false;

/** The test set must be labelled in full, and so is a text that the person asked for. */
export const isAskedQuickly = (draft) =>
  isQuickMode() && Boolean(draft.isLeased) && !draft.test && draft.questions.length > 0;

/** In quick mode a test sample ignores keys and taps, which come in a rhythm, until the person turns to it. */
export const awaitsAttention = (draft) => isQuickMode() && Boolean(draft.isLeased) && draft.test && !draft.isNoticed;

export function switchQuickMode() {
  desk().isQuick = !isQuickMode();
  const draft = sampleOnScreen();
  if (draft && isAskedQuickly(draft)) draft.cursor = unanswered(draft)[0] ?? draft.cursor;
}

export function notice(draft) {
  draft.isNoticed = true;
}

export function moveCursor(draft, step, onlyQuestions) {
  notice(draft);
  move(draft, step, onlyQuestions);
}

export function toggleGap(draft, index) {
  notice(draft);
  draft.cursor = index;
  answer(draft);
}

/** Cuts, joins or toggles the gap at the cursor. In quick mode the next question follows, and the last saves. */
export function answer(draft, cut) {
  if (awaitsAttention(draft)) return;
  judge(draft, draft.cursor, cut);
  if (!isAskedQuickly(draft)) return;
  const open = unanswered(draft);
  if (open.length) draft.cursor = open.find((index) => index > draft.cursor) ?? open[0];
  else submit(draft, true);
}

export function accept(draft) {
  if (awaitsAttention(draft)) return;
  if (isAskedQuickly(draft)) answer(draft, draft.gaps[draft.cursor].cut);
  else if (draft.version && !isEdited(draft)) finish();
  else submit(draft, Boolean(draft.version));
}

export function skip(draft) {
  if (awaitsAttention(draft)) return;
  if (draft.isLeased && !draft.isLost) release(draft, "RELEASE_SKIP");
  else finish();
}

export function reject(draft) {
  if (draft.isLeased && !awaitsAttention(draft)) release(draft, "RELEASE_REJECT");
}

function submit(draft, isPartial) {
  const annotations = [{ ...annotationOf(draft, isPartial), annotator: saved.annotator.trim() }];
  const write = { method: "SubmitAnnotations", request: { annotations, allowNew: Boolean(draft.isTyped) } };
  finish({ write, undo: undoOf(draft), isAddition: !draft.version });
}

function release(draft, how) {
  const request = { sampleIds: [draft.id], leaseId: desk().leaseId, release: how };
  finish({ write: { method: "ReleaseSamples", request }, undo: undoOf(draft) });
}

function undoOf(draft) {
  const request = { sampleId: draft.id, version: "", leaseId: desk().leaseId, leaseSeconds: LEASE_SECONDS };
  return { method: "UndoAnnotation", request };
}

function finish(verdict) {
  pass("samples", verdict);
  fillHand(visit);
}

/**
 * Puts on screen the sample that `wanted` names by `sampleId` or `text`, with the label that it has now.
 * `unsaved` is an Annotation that was refused, whose differences come back as edits.
 */
export async function open(wanted, unsaved = null) {
  const { pool } = visit;
  await flush();
  const { sample, annotation, history } = await call("GetSample", { pool, ...wanted });
  const tray = deskOf(pool).samples;
  const held = tray.hand.find((draft) => draft.id === sample.id);
  if (held && !unsaved && (isEdited(held) || !annotation)) return bringForward(tray, held);
  const versions = history.filter((version) => !version.undone).slice(-VERSIONS_SHOWN);
  const draft = {
    ...draftOf(sample, annotation),
    isTyped: "text" in wanted,
    modelWords: sample.words,
    versions: versions.map((one) => ({ words: wordsOf(one), annotator: one.annotator, createTime: one.createTime })),
  };
  if (unsaved?.text === draft.text) editToMatch(draft, unsaved);
  bringForward(tray, draft);
}

export async function bringBackSkipped() {
  await call("ReleaseSamples", { pool: visit.pool, allSkipped: true });
  fillHand(visit);
}
