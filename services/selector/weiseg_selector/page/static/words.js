// New words: keeps a few candidates in hand, and stores the answers.

import { call, failureOf, serially } from "./api.js";
import { currentWords, draftOfWords, isEdited } from "./draft.js";
import { mayLease, RENEW_MILLISECONDS } from "./leases.js";
import { writesTo } from "./outbox.js";
import { desk, deskOf, isPoolGone, saved, visit } from "./store.js";
import { pass } from "./trays.js";

const WORDS_ASKED_FOR = 15;
const FEWEST_IN_HAND = 8;
const LEASE_SECONDS = 5 * 60;

export const wordOnScreen = () => (isPoolGone() ? undefined : desk().words.hand[0]);

/** Asking again also renews the lease on the words. */
export const fillWords = serially(async (at) => {
  const { leaseId, words: tray } = deskOf(at.pool);
  const isFresh = Date.now() - at.words.askedAt < RENEW_MILLISECONDS;
  if (!mayLease(at) || (isFresh && tray.hand.length >= FEWEST_IN_HAND)) return;
  at.words.failure = await failureOf(async () => {
    // A word that was passed over stays among the best, so ask for enough to get beyond those.
    const wordCount = WORDS_ASKED_FOR + tray.history.filter((step) => !step.writeId).length;
    const { words } = await call("DiscoverWords", { pool: at.pool, wordCount, leaseId, leaseSeconds: LEASE_SECONDS });
    const kept = tray.hand.filter((draft, place) => place === 0 || isEdited(draft));
    const judged = [...tray.history, ...writesTo(at.pool)].map((step) => step.draft);
    const known = new Set([...kept, ...judged].map((draft) => draft.id));
    tray.hand = [...kept, ...words.filter(({ word }) => !known.has(word)).map(draftOfCandidate)];
    Object.assign(at.words, { askedAt: Date.now(), shortage: !tray.hand.length });
  });
});

function draftOfCandidate({ word, words, count, examples, exampleStarts }) {
  const excerpts = examples.map((example, index) => ({
    before: [...example].slice(0, exampleStarts[index]).join(""),
    after: [...example].slice(exampleStarts[index] + [...word].length).join(""),
  }));
  return { ...draftOfWords(word, words.length ? words : [word]), isLeased: true, count, excerpts };
}

export const canBeCut = (draft) => draft.gaps.some((gap) => gap.cut);

/** `verdict` is a WordVerdict. */
export function answerWord(draft, verdict) {
  const isCut = verdict === "WORD_VERDICT_CUT";
  if (isCut && !canBeCut(draft)) return;
  const words = isCut ? currentWords(draft) : [];
  const answers = [{ word: draft.id, verdict, words, annotator: saved.annotator.trim() }];
  pass("words", {
    write: { method: "AnswerWords", request: { answers } },
    undo: { method: "UndoWordAnswer", request: { word: draft.id } },
    isAddition: true,
  });
  fillWords(visit);
}

export function passOverWord() {
  pass("words");
  fillWords(visit);
}
