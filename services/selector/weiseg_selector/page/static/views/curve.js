// The rounds' scores. The test set grows, so only scores of one round are ever compared or joined.

import { number, say, signed } from "../wording.js";
import { element } from "./dom.js";
import { button, note, table } from "./parts.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 392, 12, 118];
const ROUNDS_PLOTTED = 10;
const FEWEST_TEST_LABELS = 30;

const score = (f1) => f1?.toFixed(2) ?? "–";

export function scoreSentence(round) {
  if (!round.testLabelCount) return say("noTestLabels");
  const gain = round.diff?.test?.gain;
  const scores = say("scores", round.testLabelCount, score(round.currentF1), score(round.candidateF1));
  const isClear = gain && (gain.low > 0 || gain.high < 0);
  if (round.testLabelCount < FEWEST_TEST_LABELS) return `${scores} ${say("tooFewTests", FEWEST_TEST_LABELS)}`;
  return gain ? `${scores} ${say(isClear ? "beyondNoise" : "withinNoise")}` : scores;
}

export function curve(rounds, shown) {
  const numbered = rounds.map((round, index) => ({ ...round, index, isShown: round === shown }));
  const scored = numbered.filter((round) => round.baseF1 !== undefined).slice(-ROUNDS_PLOTTED);
  const headings = ["round", "labels", "testLabels", "baseF1", "f1Before", "f1After", "gain", "decision"];
  return [
    element("h2", {}, say("curve")),
    element("div", {}, scored.length > 0 && [plot(scored), note(say("plotCaption"))]),
    table("curve", headings, numbered.toReversed().map(row)),
  ];
}

function row({ index, isShown, labelCount, testLabelCount, baseF1, currentF1, candidateF1, diff, promoted }) {
  const gain = diff?.test?.gain;
  const change = signed(candidateF1 - currentF1);
  const interval = gain ? say("interval", change, signed(gain.low), signed(gain.high)) : change;
  const scores = testLabelCount ? [score(baseF1), score(currentF1), score(candidateF1), interval] : Array(4).fill("–");
  const choose = button("round", say("roundNumber", index + 1), {
    argument: index,
    class: "link",
    "aria-current": isShown && "true",
  });
  return [choose, number(labelCount), number(testLabelCount), ...scores, say(promoted ? "promoted" : "held")];
}

/** Each round is a stroke from the model before it to its own, both measured from the base. */
function plot(rounds) {
  const strokes = rounds.map((round) => [round.currentF1 - round.baseF1, round.candidateF1 - round.baseF1]);
  const [low, high] = [Math.floor(Math.min(0, ...strokes.flat())), Math.ceil(Math.max(1, ...strokes.flat()))];
  const step = (RIGHT - LEFT) / rounds.length;
  const y = (points) => BOTTOM - ((BOTTOM - TOP) * (points - low)) / (high - low);
  const level = (points) => [
    element("line", { x1: LEFT, x2: RIGHT, y1: y(points), y2: y(points) }),
    element("text", { x: LEFT / 2, y: y(points) + 4 }, points > 0 ? `+${points}` : points),
  ];
  const stroke = ([before, after], place) => {
    const middle = LEFT + step * (place + 0.5);
    const [x1, x2] = [middle - step * 0.3, middle + step * 0.3];
    return [
      element("line", { x1, x2, y1: y(before), y2: y(after), class: "stroke" }),
      element("circle", { cx: x2, cy: y(after), r: 4, class: rounds[place].promoted && "promoted" }),
      element("text", { x: middle, y: BOTTOM + 22 }, rounds[place].index + 1),
    ];
  };
  const attributes = { viewBox: "0 0 400 146", role: "img", "aria-label": say("plotCaption") };
  return element("svg", attributes, [...new Set([low, 0, high])].map(level), strokes.map(stroke));
}
