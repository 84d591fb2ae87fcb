// The view for correcting samples.

import { preview, unanswered } from "../draft.js";
import * as labelling from "../labelling.js";
import { awaitsAttention, isAskedQuickly, isQuickMode, sampleOnScreen } from "../labelling.js";
import { RULES } from "../rules.js";
import { desk, isPoolGone, session, visit } from "../store.js";
import { canUndo, undo } from "../trays.js";
import { explain, inLanguage, language, number, say } from "../wording.js";
import { byId, element, fill } from "./dom.js";
import { button, byline, cuts, excerpt, figures, keyHints, onDraft, textLanguage, wordList } from "./parts.js";

export const keys = {
  ArrowLeft: "left",
  ArrowRight: "right",
  ArrowUp: "previous",
  ArrowDown: "next",
  Space: "toggle",
  Y: "cut",
  N: "join",
  Enter: "accept",
  S: "skip",
  X: "reject",
  U: "undo",
  C: "notice",
  Q: "quick",
  R: "rules",
};
export const verdicts = ["accept", "skip", "reject", "cut", "join", "toggle"];
export const idOnScreen = () => sampleOnScreen()?.id;

export const actions = {
  ...onDraft(sampleOnScreen, {
    left: (draft) => labelling.moveCursor(draft, -1, false),
    right: (draft) => labelling.moveCursor(draft, 1, false),
    previous: (draft) => labelling.moveCursor(draft, -1, true),
    next: (draft) => labelling.moveCursor(draft, 1, true),
    gap: (draft, index) => labelling.toggleGap(draft, Number(index)),
    toggle: (draft) => labelling.answer(draft),
    cut: (draft) => labelling.answer(draft, true),
    join: (draft) => labelling.answer(draft, false),
    notice: labelling.notice,
    accept: labelling.accept,
    skip: labelling.skip,
    reject: labelling.reject,
  }),
  undo: () => undo("samples"),
  quick: labelling.switchQuickMode,
  bringBack: labelling.bringBackSkipped,
  rules: () => {
    if (byId("rules").toggleAttribute("open")) byId("rules").scrollIntoView({ block: "nearest" });
  },
};

export function draw() {
  const draft = sampleOnScreen();
  const isWaiting = Boolean(draft) && awaitsAttention(draft);
  byId("work").classList.toggle("special", Boolean(draft && (draft.test || draft.isLost || !draft.isLeased)));
  fill("prompt", draft ? prompt(draft) : whyEmpty());
  fill(
    "mode",
    isWaiting && button("notice", say("checkInFull"), { key: "C", class: "primary" }),
    button("quick", say("quick"), { key: "Q", role: "switch", "aria-checked": String(isQuickMode()) }),
  );
  fill("sample", draft && cuts(draft));
  fill("answers", draft && isAskedQuickly(draft) && [answerButton(draft, true), answerButton(draft, false)]);
  fill("context", (draft?.before || draft?.after) && [element("b", {}, say("inPost")), excerpt(draft, draft.text)]);
  fill("versions", draft?.version && versions(draft));
  fill(
    "actions",
    button("accept", say("accept"), { key: "Enter", class: "primary", disabled: !draft || isWaiting }),
    button("skip", say(!draft || draft.isLeased ? "skip" : "close"), { key: "S", disabled: !draft || isWaiting }),
    button("reject", say("reject"), { key: "X", disabled: !draft?.isLeased || isWaiting }),
    button("undo", say("undo"), { key: "U", disabled: !canUndo(desk().samples) }),
    !draft && visit.samples.shortage && visit.status?.skippedCount > 0 && button("bringBack", say("bringBack")),
  );
  fill(
    "keys",
    keyHints([["←", "→"], "move"], [["↑", "↓"], "jump"], [[say("space")], "toggle"]),
    element("span", {}, element("i", { class: "dot" }), " ", say("unsure")),
  );
  fill("progress", progress());
  byId("rules").hidden = textLanguage() !== "zh";
  // The rules are most of the page's elements, and change only with the language.
  if (byId("rule-list").lang !== language) fill("rule-list", RULES.map(ruleGroup));
  byId("rule-list").lang = language;
}

function prompt(draft) {
  if (session.wasTooQuick) return say("tooQuick");
  if (draft.isLost) return say("lost");
  if (draft.version) return say("earlier");
  if (draft.test) return say("test");
  if (!draft.isLeased) return say("typed");
  if (!isAskedQuickly(draft)) return say("correct");
  const total = draft.questions.length;
  return say("question", Math.min(total - unanswered(draft).length + 1, total), total);
}

function whyEmpty() {
  if (isPoolGone()) return say("choosePool");
  const failure = visit.statusFailure ?? visit.samples.failure;
  if (failure) return `${say("noSampleFetched")} ${explain(failure)}`;
  return say(visit.samples.shortage ?? "fetching");
}

function answerButton(draft, cut) {
  const [name, key] = cut ? ["cut", "Y"] : ["join", "N"];
  const title = element("span", {}, say(name), " ", element("kbd", {}, key));
  return button(name, [title, wordList(preview(draft, cut))]);
}

function versions(draft) {
  const line = (words, source) => element("li", {}, wordList(words), " ", element("small", {}, source));
  const labels = draft.versions.toReversed().map((version) => line(version.words, byline(version)));
  return element("ul", { class: "lines" }, labels, line(draft.modelWords, say("byModel")));
}

function progress() {
  const { status } = visit;
  // Samples in anybody's hand still wait for a verdict, so the count does not hang on who has fetched what.
  const waiting = status && Number(status.waitingCount) + Number(status.leasedCount) - Number(status.skippedCount);
  return figures([
    ["labels", status && Number(status.labelCount)],
    ["tests", status && `${number(status.testLabelCount)} / ${number(status.settings.testSize)}`],
    ["waiting", waiting],
    ["sitting", desk().samples.addedCount],
  ]);
}

function ruleGroup({ title, rules }) {
  const example = (text) => [" ", wordList(text.split(" "))];
  const rule = ([english, chinese, examples]) =>
    element(
      "li",
      {},
      element("span", {}, inLanguage([english, chinese])),
      element("div", { class: "examples" }, examples.map(example)),
    );
  return element("div", {}, element("h3", {}, inLanguage(title)), element("ul", { class: "lines" }, rules.map(rule)));
}
