// The view of the served model, of each round's result, and of the blind comparison.

import * as rounds from "../rounds.js";
import { isRetraining, modelBefore, questionOnScreen, reportShown, roundShown } from "../rounds.js";
import { may, session, visit } from "../store.js";
import { explain, language, number, say, signed } from "../wording.js";
import { curve, scoreSentence } from "./curve.js";
import { byId, element, fill } from "./dom.js";
import { button, excerpt, figures, note, serverWords, table, wordList } from "./parts.js";

const MISSES_SHOWN = 50;

export const keys = { 1: "first", 2: "second", 0: "tie", U: "undo" };
export const verdicts = ["first", "second", "tie"];
export const idOnScreen = () => questionOnScreen()?.id;

export const actions = {
  retrain: rounds.retrain,
  promote: rounds.promote,
  rollBack: rounds.rollBack,
  round: (index) => rounds.chooseRound(Number(index)),
  startBlind: rounds.startBlind,
  finishBlind: rounds.finishBlind,
  first: () => rounds.answerBlind("CHOICE_FIRST"),
  second: () => rounds.answerBlind("CHOICE_SECOND"),
  tie: () => rounds.answerBlind("CHOICE_TIE"),
  undo: rounds.undoBlind,
};

export function draw() {
  const round = roundShown(visit);
  // The list of changed words would tell which model is which.
  byId("blind").hidden = !visit.blind;
  byId("training").hidden = Boolean(visit.blind);
  byId("round").hidden = byId("curve").hidden = Boolean(visit.blind) || !round;
  fill("blind", visit.blind && blind(visit.blind));
  fill("commands", commands());
  fill("job", job());
  fill("round", round && roundReport(round));
  fill("curve", round && curve(visit.curve.rounds, round));
}

const hasLabels = ({ status }) => status?.labelCount > 0 || status?.wordAnswerCount > 0;

function commands() {
  if (!visit.curve || !may("train")) return null;
  const before = modelBefore(visit);
  const isBusy = Boolean(visit.isCommanding);
  return [
    button("retrain", say("retrain"), {
      class: "primary",
      disabled: isBusy || isRetraining(visit) || !hasLabels(visit),
    }),
    before && button("rollBack", say("rollBack", modelName(before)), { disabled: isBusy }),
  ];
}

function modelName(id) {
  return visit.models?.shippedModels.find((model) => model.id === id)?.name || id;
}

function job() {
  if (visit.curveFailure) return [note(say("noTrainer")), serverWords(visit.curveFailure.message)];
  if (!visit.curve) return note(say("working"));
  const { state, totalFraction, message } = visit.curve.job ?? {};
  if (isRetraining(visit))
    return [note(say(state)), element("progress", { value: totalFraction, "aria-label": say(state) })];
  if (["STATE_FAILED", "STATE_CANCELLED"].includes(state)) return [note(say(state)), serverWords(message)];
  if (!may("train")) return note(say("mayNotTrain"));
  return note(say(hasLabels(visit) ? "retrainHint" : "needsLabels"));
}

function roundReport(round) {
  const isServed = round.modelId === visit.curve.servedModel?.id;
  const isStored = visit.models?.models.some(({ id }) => id === round.modelId);
  const report = reportShown(visit);
  const decision = round.decision === "DECISION_UNSPECIFIED" ? (round.promoted ? "promoted" : "held") : round.decision;
  return [
    element("h2", {}, say("roundTitle", visit.curve.rounds.indexOf(round) + 1, round.modelId)),
    element("p", { class: "decision" }, say(decision), " ", say(isServed ? "servedNow" : "notServedNow")),
    element(
      "div",
      {},
      language === "en" ? round.reason && note(say("reason", round.reason)) : serverWords(round.reason),
    ),
    element("p", {}, scoreSentence(round)),
    round.diff && roundFigures(round.diff),
    element(
      "div",
      { class: "row" },
      may("train") &&
        isStored &&
        !isServed &&
        button("promote", say("promote"), { argument: round.modelId, disabled: visit.isCommanding }),
      report?.diff?.changeCount > 0 && button("startBlind", say("startBlind")),
    ),
    report?.estimate?.gain && element("p", { id: "estimate" }, estimateSentence(report.estimate)),
    round.diff && reportWords(report),
  ];
}

function roundFigures({ learnedCount, correctionCount, lostCount, changedPostCount, unexplainedPostCount, postCount }) {
  return figures([
    ["learned", `${number(learnedCount)} / ${number(correctionCount)}`],
    ["lostPlaces", lostCount],
    ["changedPosts", `${number(changedPostCount)} / ${number(postCount)}`],
    ["unexplainedPosts", unexplainedPostCount],
  ]);
}

function estimateSentence({ newBetterCount, oldBetterCount, tieCount, gain }) {
  const counts = say("blindCounts", newBetterCount, oldBetterCount, tieCount);
  const verdict = gain.low > 0 ? "newIsBetter" : gain.high < 0 ? "oldIsBetter" : "tooFewAnswers";
  return `${counts} ${say("blindGain", signed(gain.points), signed(gain.low), signed(gain.high))} ${say(verdict)}`;
}

function reportWords(report) {
  if (report?.failure) return note(report.failure.code === "not_found" ? say("modelGone") : explain(report.failure));
  if (!report?.diff) return note(say("comparing"));
  const { changes, changeCount, missed } = report.diff;
  const change = ({ oldWords, newWords, count, explained, examples }) => [
    wordList(oldWords),
    wordList(newWords),
    number(count),
    say(explained ? "yes" : "no"),
    examples.map((around) => element("div", {}, excerpt(around, wordList(newWords)))),
  ];
  const miss = ({ labelWords, newWords, excerpt: around }) => [
    wordList(labelWords),
    wordList(newWords),
    excerpt(around, wordList(labelWords)),
  ];
  return [
    element("h3", {}, say("changedWords")),
    note(changes.length ? say("shownOf", changes.length, changeCount) : say("noChanges")),
    changes.length > 0 &&
      table("changedWords", ["before", "after", "times", "explained", "examples"], changes.map(change)),
    missed.length > 0 && [
      element("h3", {}, say("missed")),
      missed.length > MISSES_SHOWN && note(say("shownOf", MISSES_SHOWN, missed.length)),
      table("missed", ["asLabelled", "newModel", "examples"], missed.slice(0, MISSES_SHOWN).map(miss)),
    ],
  ];
}

function blind({ questions, place }) {
  const question = questionOnScreen();
  const choice = (action, key, words) =>
    button(action, [element("kbd", {}, key), excerpt(question.excerpt, wordList(words))]);
  let prompt = questions ? say(questions.length ? "blindDone" : "nothingToJudge") : say("comparing");
  if (question) prompt = session.wasTooQuick ? say("tooQuick") : say("whichIsRight", place + 1, questions.length);
  return [
    element("h2", {}, say("blind")),
    element("p", { class: "prompt", "aria-live": "polite" }, prompt),
    element(
      "div",
      { class: "choices" },
      question && [choice("first", "1", question.firstWords), choice("second", "2", question.secondWords)],
    ),
    element(
      "div",
      { class: "row" },
      button("tie", say("tie"), { key: "0", disabled: !question }),
      button("undo", say("undo"), { key: "U", disabled: !place }),
      button("finishBlind", say("finishBlind"), { class: !question && "primary" }),
    ),
  ];
}
