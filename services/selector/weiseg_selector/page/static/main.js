// Turns keys and clicks into actions.

import { call } from "./api.js";
import { Desk } from "./desk.js";
import { showTraining } from "./training.js";
import { byId, showDesk, showError, showFound } from "./view.js";
import { switchLanguage, translatePage } from "./wording.js";

const POLL_MILLISECONDS = 2000;

// The address may bring a pool, a name, the mode and a token. They are kept for this tab only.
for (const [name, value] of new URLSearchParams(location.hash.slice(1))) sessionStorage.setItem(name, value);
history.replaceState(null, "", location.pathname);

let desk = new Desk(sessionStorage.getItem("pool") ?? "default");
let curve = null;
let busy = false;

const isQuick = () => byId("quick").checked && Boolean(desk.draft?.allowsQuick);
const gapInHand = () => desk.draft.gaps[desk.draft.cursor];
const save = () => desk.accept(isQuick(), byId("annotator").value);

/** In quick mode an answer leads to the next question, and the last one saves the label. */
async function answer(cut) {
  desk.draft.judge(desk.draft.cursor, cut);
  if (!isQuick()) return;
  const { unanswered, cursor } = desk.draft;
  if (unanswered.length) desk.draft.cursor = unanswered.find((index) => index > cursor) ?? unanswered[0];
  else await save();
}

const ON_A_SAMPLE = {
  left: () => desk.draft.move(-1, false),
  right: () => desk.draft.move(1, false),
  previous: () => desk.draft.move(-1, true),
  next: () => desk.draft.move(1, true),
  toggle: () => answer(!gapInHand()?.cut),
  cut: () => answer(true),
  join: () => answer(false),
  accept: () => (isQuick() ? answer(gapInHand().cut) : save()),
  skip: () => desk.dismiss("RELEASE_SKIP"),
  reject: () => desk.dismiss("RELEASE_REJECT"),
};
const AT_ANY_TIME = {
  undo: () => desk.canUndo && desk.undo(),
  refill: () => desk.next(),
};
// By physical key, so that they work with a Chinese input method on.
const KEYS = {
  ArrowLeft: "left",
  ArrowRight: "right",
  ArrowUp: "previous",
  ArrowDown: "next",
  Space: "toggle",
  KeyY: "cut",
  KeyN: "join",
  Enter: "accept",
  NumpadEnter: "accept",
  KeyS: "skip",
  KeyX: "reject",
  KeyU: "undo",
};

function act(name) {
  return attempt(AT_ANY_TIME[name] ?? (() => desk.draft && ON_A_SAMPLE[name]()));
}

/** One action at a time: a key pressed meanwhile would judge a sample that nobody has seen. */
async function attempt(action) {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  try {
    await action();
    showError(null);
  } catch (error) {
    const needsToken = error.code === "UNAUTHENTICATED";
    byId("sign-in").hidden = !needsToken;
    showError(needsToken && !sessionStorage.getItem("token") ? null : error);
  }
  document.body.ariaBusy = busy = false;
  draw();
}

function draw() {
  document.querySelector("main").hidden = !byId("sign-in").hidden;
  showDesk(desk, isQuick());
  showTraining(curve, desk.status);
}

async function start() {
  const { pools } = await call("ListPools", {});
  byId("sign-in").hidden = true;
  byId("pool").replaceChildren(...pools.map(({ name }) => new Option(name, name, false, name === desk.pool)));
  if (!desk.draft) await desk.next();
  byId("quick").checked = (sessionStorage.getItem("quick") ?? (desk.status.settings.quick && "1")) === "1";
  watchTraining();
}

async function watchTraining() {
  curve = await call("GetLearningCurve", { pool: desk.pool }).catch(() => null);
  showTraining(curve, desk.status);
}

function on(id, type, action) {
  byId(id).addEventListener(type, (event) => {
    if (type === "submit") event.preventDefault();
    document.activeElement.blur(); // so that Space and Enter go to the sample again
    attempt(action);
  });
}

on("language", "click", switchLanguage);
on("annotator", "change", () => sessionStorage.setItem("annotator", byId("annotator").value));
on("quick", "change", () => {
  sessionStorage.setItem("quick", byId("quick").checked ? "1" : "0");
  if (isQuick()) desk.draft.cursor = desk.draft.unanswered[0] ?? desk.draft.cursor;
});
on("pool", "change", async () => {
  await desk.release();
  desk = new Desk(byId("pool").value);
  sessionStorage.setItem("pool", desk.pool);
  byId("found").replaceChildren();
  await start();
});
on("sign-in", "submit", () => {
  sessionStorage.setItem("token", byId("token").value.trim());
  return start();
});
on("search", "submit", async () =>
  showFound(await desk.find(byId("query").value.trim()), (annotation) =>
    attempt(async () => {
      await desk.reopen(annotation);
      byId("found").replaceChildren();
    }),
  ),
);
on("retrain", "click", async () => {
  await call("Retrain", { pool: desk.pool });
  await watchTraining();
});

byId("work").addEventListener("click", ({ target }) => {
  const { gap, do: name } = target.closest("button")?.dataset ?? {};
  document.activeElement.blur();
  if (name) act(name);
  if (!gap || busy) return;
  desk.draft.cursor = Number(gap);
  act("toggle");
});

addEventListener("keydown", (event) => {
  const controls = /Space|Enter/.test(event.code) ? "input, select, button" : "input, select";
  if (event.target.matches(controls) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.code === "KeyQ") byId("quick").click();
  if (!KEYS[event.code]) return;
  event.preventDefault();
  if (!event.repeat || event.code.startsWith("Arrow")) act(KEYS[event.code]);
});
addEventListener("pagehide", () => desk.release());
addEventListener("pageshow", (event) => event.persisted && act("refill"));
addEventListener("hashchange", () => location.reload());

byId("annotator").value = sessionStorage.getItem("annotator") ?? "";
translatePage();
attempt(start);
setInterval(() => document.hidden || !desk.status || watchTraining(), POLL_MILLISECONDS);
