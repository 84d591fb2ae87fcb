// Rounds of retraining: their reports, the blind comparison, and which model is served.

import { call, failureOf, serially } from "./api.js";
import { enqueue, flush } from "./outbox.js";
import { newId, session, visit } from "./store.js";

const CHANGES_SHOWN = 50;
const BLIND_QUESTIONS = 30;

export const refreshCurve = serially(async (at) => {
  at.curveFailure = await failureOf(async () => {
    at.curve = await call("GetLearningCurve", { pool: at.pool });
    if (session.view !== "model") return;
    at.models = await call("ListModels");
    loadReport(at);
  });
});

export const isRetraining = (at) => ["STATE_QUEUED", "STATE_RUNNING"].includes(at.curve?.job?.state);

/** The round that the person chose, or else the latest. */
export const roundShown = (at) => at.curve?.rounds[at.roundIndex] ?? at.curve?.rounds.at(-1);

/** The words of that round's report, once they have been asked for. */
export const reportShown = (at) => (at.report?.endTime === roundShown(at)?.endTime ? at.report : undefined);

export function chooseRound(index) {
  visit.roundIndex = index;
  loadReport(visit);
}

/** The trainer keeps only a round's numbers, and finds its words again in the pool. */
async function loadReport(at) {
  const round = roundShown(at);
  if (!round?.diff || (reportShown(at) && !at.report.failure?.isTemporary)) return;
  const comparison = { oldModel: round.diff.oldModelId, newModel: round.diff.newModelId, pool: at.pool };
  const report = (at.report = { endTime: round.endTime, comparison });
  report.failure = await failureOf(async () => {
    report.estimate = await call("GetBlindEstimate", { comparison });
    report.diff = (await call("DiffModels", { comparison, changeCount: CHANGES_SHOWN })).diff;
  });
}

/** The model that a rollback would bring back, if there is a promotion to undo. */
export function modelBefore({ models, curve }) {
  const promoted = models?.channels.find(({ name }) => name === curve.channel)?.modelIds ?? [];
  return promoted.length ? (promoted.at(-2) ?? models.defaultModelId) : null;
}

/** These wait for the trainer, since one that was sent later by itself would surprise everybody. */
async function command(work) {
  const at = visit;
  at.isCommanding = true;
  try {
    await work(at);
    at.curve = await call("GetLearningCurve", { pool: at.pool });
    at.models = await call("ListModels");
  } finally {
    at.isCommanding = false;
  }
}

export const retrain = () =>
  command(async (at) => {
    await flush();
    await call("Retrain", { pool: at.pool });
    at.roundIndex = undefined;
  });

export const promote = (modelId) => command(({ curve }) => call("PromoteModel", { modelId, channel: curve.channel }));

export const rollBack = () =>
  command(({ curve }) => call("RollbackModel", { channel: curve.channel, requestId: newId() }));

export async function startBlind() {
  const at = visit;
  const blind = (at.blind = { comparison: reportShown(at).comparison, questions: null, place: 0 });
  try {
    Object.assign(
      blind,
      await call("DrawBlindQuestions", { comparison: blind.comparison, questionCount: BLIND_QUESTIONS }),
    );
  } catch (error) {
    at.blind = null;
    throw error;
  }
}

export const questionOnScreen = () => visit.blind?.questions?.[visit.blind.place];

function sendChoice(choice) {
  const request = { comparison: visit.blind.comparison, answers: [{ questionId: questionOnScreen().id, choice }] };
  enqueue({ service: "trainer", method: "AnswerBlindQuestions", request });
}

export function answerBlind(choice) {
  if (!questionOnScreen()) return;
  sendChoice(choice);
  visit.blind.place += 1;
}

export function undoBlind() {
  if (!visit.blind?.place) return;
  visit.blind.place -= 1;
  sendChoice("CHOICE_UNSPECIFIED");
}

/** The estimate waits until now, since its every step would tell which model is which. */
export async function finishBlind() {
  const { report } = visit;
  visit.blind = null;
  await flush("trainer");
  report.estimate = await call("GetBlindEstimate", { comparison: report.comparison });
}
