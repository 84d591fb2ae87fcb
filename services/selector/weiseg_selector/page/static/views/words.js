// The view for answering about new words.

import { judge, move } from "../draft.js";
import { desk, isPoolGone, session, visit } from "../store.js";
import { canUndo, undo } from "../trays.js";
import { explain, say } from "../wording.js";
import { answerWord, canBeCut, passOverWord, wordOnScreen } from "../words.js";
import { element, fill } from "./dom.js";
import { button, cuts, excerpt, figures, keyHints, note, onDraft } from "./parts.js";

export const keys = {
  Y: "word",
  N: "notWord",
  C: "cutWord",
  S: "skip",
  U: "undo",
  ArrowLeft: "left",
  ArrowRight: "right",
  Space: "toggle",
};
export const verdicts = ["word", "notWord", "cutWord", "skip"];
export const idOnScreen = () => wordOnScreen()?.id;

export const actions = {
  ...onDraft(wordOnScreen, {
    word: (draft) => answerWord(draft, "WORD_VERDICT_WORD"),
    notWord: (draft) => answerWord(draft, "WORD_VERDICT_IGNORE"),
    cutWord: (draft) => answerWord(draft, "WORD_VERDICT_CUT"),
    skip: passOverWord,
    left: (draft) => move(draft, -1),
    right: (draft) => move(draft, 1),
    toggle: (draft) => judge(draft, draft.cursor),
    gap: (draft, index) => judge(draft, Number(index)),
  }),
  undo: () => undo("words"),
};

export function draw() {
  const draft = wordOnScreen();
  const { status } = visit;
  fill(
    "word-prompt",
    draft ? say(session.wasTooQuick ? "tooQuick" : "isItAWord", draft.text, draft.count) : whyEmpty(),
  );
  fill("candidate", draft && cuts(draft));
  fill(
    "word-actions",
    button("word", say("oneWord"), { key: "Y", class: "primary", disabled: !draft }),
    button("notWord", say("notWord"), { key: "N", disabled: !draft }),
    button("cutWord", say("cutWord"), { key: "C", disabled: !draft || !canBeCut(draft) }),
    button("skip", say("skip"), { key: "S", disabled: !draft }),
    button("undo", say("undo"), { key: "U", disabled: !canUndo(desk().words) }),
  );
  const examples = draft?.excerpts.map((around) => element("li", {}, excerpt(around, draft.text)));
  fill("examples", examples?.length > 0 && element("ul", { class: "lines" }, examples));
  fill("word-keys", keyHints([["←", "→"], "move"], [[say("space")], "toggle"]));
  fill(
    "word-progress",
    figures([
      ["wordAnswers", status && Number(status.wordAnswerCount)],
      ["sitting", desk().words.addedCount],
    ]),
    note(status?.dictionary ? say("wordsPublished", status.dictionary) : say("wordsLearned")),
  );
}

function whyEmpty() {
  if (isPoolGone()) return say("choosePool");
  const failure = visit.statusFailure ?? visit.words.failure;
  if (failure) return `${say("noWordFetched")} ${explain(failure)}`;
  return say(visit.words.shortage ? "noNewWords" : "findingWords");
}
