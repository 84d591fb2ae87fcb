// The learning curve and the state of retraining.

import { byId } from "./view.js";
import { say } from "./wording.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 400, 14, 108];

/** `curve` is a GetLearningCurveResponse, or null if no trainer answered. */
export function showTraining(curve, pool) {
  const job = curve?.job;
  const running = ["STATE_QUEUED", "STATE_RUNNING"].includes(job?.state);
  const hasLabels = pool?.labelCount > 0 && pool?.testLabelCount > 0;
  byId("retrain").disabled = !curve || running || !hasLabels;
  Object.assign(byId("job-progress"), { hidden: !running, value: job?.fraction ?? 0 });
  byId("job").textContent = !curve ? say("noTrainer") : job ? describe(job) : hasLabels ? "" : say("needsLabels");
  byId("curve").ariaLabel = say("axis");
  byId("curve").replaceChildren(...(curve?.rounds.length ? plot(curve.rounds) : [label(210, 75, say("noCurve"))]));
}

function describe(job) {
  if (job.state === "STATE_SUCCEEDED") return say(job.promoted ? "promoted" : "notPromoted");
  return say(job.state, job.message);
}

/** The line follows the model that was served. A round that was not promoted is a hollow dot. */
function plot(rounds) {
  const points = [{ labelCount: 0, candidateF1: rounds[0].currentF1, promoted: true }, ...rounds];
  const scores = points.map((point) => point.candidateF1);
  const [low, high] = [Math.ceil(Math.min(...scores) - 1), Math.min(Math.floor(Math.max(...scores) + 1), 100)];
  const most = Math.max(...points.map((point) => point.labelCount));
  const x = (count) => LEFT + ((RIGHT - LEFT) * count) / most;
  const y = (f1) => BOTTOM - ((BOTTOM - TOP) * (f1 - low)) / (high - low);
  const served = points.filter((point) => point.promoted);
  return [
    ...[low, (low + high) / 2, high].flatMap((f1) => [
      shape("line", { x1: LEFT, x2: RIGHT, y1: y(f1), y2: y(f1) }),
      label(LEFT - 24, y(f1) + 4, f1.toFixed(1)),
    ]),
    ...[0, most].map((count) => label(x(count), BOTTOM + 18, count)),
    label((LEFT + RIGHT) / 2, BOTTOM + 32, say("axis")),
    shape("polyline", { points: served.map((point) => [x(point.labelCount), y(point.candidateF1)]).join(" ") }),
    ...points.map(({ labelCount, candidateF1, promoted }) =>
      shape(
        "circle",
        { cx: x(labelCount), cy: y(candidateF1), r: 4, class: promoted ? "promoted" : "" },
        shape("title", {}, `${labelCount}: ${candidateF1.toFixed(2)}`),
      ),
    ),
  ];
}

function label(x, y, text) {
  return shape("text", { x, y }, text);
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
