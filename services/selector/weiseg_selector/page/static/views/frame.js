// What every view has around it: the header, the sign-in form, and notices.

import { currentWords } from "../draft.js";
import { isPoolGone, may, saved, session, visit } from "../store.js";
import { explain, language, say } from "../wording.js";
import { byId, element, fill, fillMenu } from "./dom.js";
import { button, failureText, serverWords, wordList } from "./parts.js";

const VIEW_RIGHTS = { label: ["label"], words: ["label"], review: ["label"], model: ["label", "train"] };

export function drawFrame() {
  translate();
  const isIn = Boolean(session.rights);
  byId("sign-in").hidden = !session.needsToken;
  fill("token-fault", session.tokenFault && say(session.tokenFault));
  byId("sign-out").hidden = !isIn || !sessionStorage.getItem("token");
  for (const node of document.querySelectorAll("[data-signed-in]")) node.hidden = !isIn;
  for (const node of document.querySelectorAll("[data-view]"))
    node.hidden = !isIn || node.dataset.view !== session.view;

  fill(
    "views",
    Object.keys(VIEW_RIGHTS)
      .filter((name) => VIEW_RIGHTS[name].some(may))
      .map(viewButton),
  );
  const pools = [...new Set([...session.pools, visit.pool])].sort();
  const poolText = (name) => (name === visit.pool && isPoolGone() ? say("deletedPool", name) : name);
  fillMenu(
    "pool",
    pools.map((name) => [name, poolText(name)]),
    visit.pool,
  );
  if (byId("annotator").value !== saved.annotator) byId("annotator").value = saved.annotator;
  fill("served", servedModel());
  fill("saving", saved.outbox.length ? say("saving", saved.outbox.length) : say("allSaved"));
  fill("connection", !session.needsToken && connectionTrouble());
  fill("notices", isIn && notices());
}

function translate() {
  if (document.documentElement.dataset.translated === language) return;
  document.documentElement.lang = document.documentElement.dataset.translated = language;
  for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.dataset.say);
}

function viewButton(name) {
  return button("view", say(`${name}View`), { argument: name, "aria-current": name === session.view && "page" });
}

/** Without a trainer, it is the model that scores the pool. */
function servedModel() {
  const { id, name } = visit.curve?.servedModel ?? { id: visit.status?.modelId };
  return id && say("served", name ? `${name} (${id})` : id);
}

function connectionTrouble() {
  const stalled = Object.values(session.stalled).find(Boolean);
  if (stalled && saved.outbox.length) return `${explain(stalled)} ${say("keptHere", saved.outbox.length)}`;
  if (visit.statusFailure && !isPoolGone()) return `${explain(visit.statusFailure)} ${say("tryingAgain")}`;
  return session.slowCallCount > 0 && say("slow");
}

function notices() {
  const notice = (text, ...buttons) =>
    element("div", { class: "notice" }, element("div", {}, text), element("div", { class: "row" }, buttons));
  const [refused] = saved.refused;
  return [
    refused && notice(refusalText(refused), refusalButtons(refused)),
    session.failure && notice(failureText(session.failure), button("dismiss", say("dismiss"))),
    isPoolGone() && notice(say("poolGone", visit.pool)),
    session.cannotSave && notice(say("cannotSave")),
  ];
}

function refusalText(write) {
  const what = say(write.undoes ? "notUndone" : "notSaved");
  const isConflict = write.code === "aborted";
  const why = isConflict
    ? say(write.method === "ReleaseSamples" ? "takenMeanwhile" : "changedMeanwhile")
    : explain(write);
  return [
    element("p", {}, `${what} ${why}`),
    write.draft && element("p", {}, wordList(currentWords(write.draft))),
    !isConflict && serverWords(write.message),
  ];
}

function refusalButtons({ id, trayName }) {
  const count = saved.refused.length;
  return [
    trayName === "samples" && button("reopen", say("reopen"), { argument: id }),
    button("discard", say("discard"), { argument: id }),
    count > 1 && button("discardAll", say("discardAll", count)),
  ];
}
