// Joins the parts: input becomes an action, the action changes the store, and the store draws the views.

import { failureOf } from "./api.js";
import { listenForInput } from "./input.js";
import { open } from "./labelling.js";
import { choosePool, hasUnsavedWork, leave, refresh, refreshPools, signIn, signOut, start } from "./session.js";
import { becomeWriter, changed, desk, drawWith, may, saved, session, visit } from "./store.js";
import { byId } from "./views/dom.js";
import { drawFrame } from "./views/frame.js";
import * as label from "./views/label.js";
import * as model from "./views/model.js";
import * as review from "./views/review.js";
import * as words from "./views/words.js";
import { say, switchLanguage } from "./wording.js";

/** Nobody reads a sample in less, so the same verdict again within this time is a slip of the finger. */
const GLANCE_MILLISECONDS = 250;
const HINT_MILLISECONDS = 1500;

// A view has `draw` and `actions`. It may have `keys`, `enter`, `verdicts` and `idOnScreen`.
const VIEWS = { label, words, review, model };
const view = () => VIEWS[session.view];

const ACTIONS = {
  view: show,
  language: switchLanguage,
  annotator: (name) => (saved.annotator = name),
  pool: (name) => {
    choosePool(name);
    return show(session.view);
  },
  signIn: () => {
    const { value } = byId("token");
    byId("token").value = "";
    return signIn(value);
  },
  signOut: () => (!hasUnsavedWork() || confirm(say("confirmSignOut"))) && signOut(),
  open: (sampleId) => openInLabelView({ sampleId }),
  cutText: () => openInLabelView({ text: byId("sentence").value }),
  reopen: async (id) => {
    const { request, draft } = saved.refused.find((write) => write.id === id);
    if (request.pool !== visit.pool) choosePool(request.pool);
    await openInLabelView(draft.isTyped ? { text: draft.text } : { sampleId: draft.id }, request.annotations?.[0]);
    ACTIONS.discard(id);
  },
  discard: (id) => (saved.refused = saved.refused.filter((write) => write.id !== id)),
  discardAll: () => (saved.refused = []),
  dismiss: () => (session.failure = null),
};

function show(name) {
  session.view = name;
  sessionStorage.setItem("view", name);
  refresh();
  return view().enter?.();
}

async function openInLabelView(wanted, unsaved) {
  await open(wanted, unsaved);
  document.activeElement.blur();
  show("label");
}

const onScreen = { id: null, since: 0 };
let lastAction = null;
let hintTimer = null;

function showTooQuick(isShown) {
  session.wasTooQuick = isShown;
  clearTimeout(hintTimer);
  if (isShown) hintTimer = setTimeout(showTooQuick, HINT_MILLISECONDS, false);
  changed();
}

async function act(name, argument, isSlip = false) {
  const isNew = performance.now() - onScreen.since < GLANCE_MILLISECONDS;
  const isVerdict = Boolean(view().verdicts?.includes(name));
  showTooQuick(isVerdict && (isSlip || (isNew && name === lastAction)));
  if (isSlip || session.wasTooQuick) return;
  lastAction = name;
  becomeWriter();
  desk().usedAt = Date.now();
  const failure = await failureOf(() => (ACTIONS[name] ?? view().actions[name])?.(argument));
  // A failure stays until it is dismissed, or the same action succeeds.
  if (failure) session.failure = Object.assign(failure, { action: name });
  else if (session.failure?.action === name) session.failure = null;
  changed();
}

let wasSignedIn = false;

function draw() {
  drawFrame();
  const hasJustSignedIn = session.rights && !wasSignedIn;
  wasSignedIn = Boolean(session.rights);
  if (hasJustSignedIn) act("view", may("label") ? (sessionStorage.getItem("view") ?? "label") : "model");
  if (!session.rights) return;
  view().draw();
  const id = view().idOnScreen?.();
  if (id === onScreen.id) return;
  Object.assign(onScreen, { id, since: performance.now() });
  if (id) bringIntoView(document.querySelector(`[data-view=${session.view}] .work`));
}

/** On a phone the buttons may lie a screen below the start of a long sample. */
function bringIntoView(card) {
  const { top } = card.getBoundingClientRect();
  const covered = byId("notices").offsetHeight;
  if (top < covered || top > innerHeight / 2) scrollBy(0, top - covered);
}

drawWith(draw);
listenForInput(act, (key) => session.rights && view().keys?.[key]);
byId("pool").addEventListener("focus", () => refreshPools());
addEventListener("online", () => refresh());
addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", () => location.reload());
addEventListener("pagehide", leave);
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  becomeWriter();
  refresh();
});
addEventListener("beforeunload", (event) => {
  // One write that is on its way arrives anyway. Others would wait until the page is opened again.
  if (saved.outbox.length > 1 || Object.values(session.stalled).some(Boolean)) event.preventDefault();
});
start();
