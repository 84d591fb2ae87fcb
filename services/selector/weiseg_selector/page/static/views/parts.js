// The pieces that several views are made of.

import { wordRanges } from "../draft.js";
import { visit } from "../store.js";
import { explain, number, say } from "../wording.js";
import { classes, element } from "./dom.js";

export const textLanguage = () => visit.status?.language || "zh";

export function button(action, label, { key, argument, ...attributes } = {}) {
  const own = { type: "button", "data-do": action, "data-argument": argument };
  return element("button", { ...own, ...attributes }, label, key && [" ", element("kbd", {}, key)]);
}

export const note = (...children) => element("p", { class: "note" }, children);

/** Words with a space between them, as Find takes them. A line breaks only between words. */
export function wordList(words) {
  const spaced = words.map((word, index) => [index > 0 && " ", element("span", {}, word)]);
  return element("span", { class: "word-list", lang: textLanguage() }, spaced);
}

export function excerpt({ before, after }, middle) {
  return element("span", { class: "excerpt", lang: textLanguage() }, before, element("mark", {}, middle), after);
}

export const nameOf = (annotator) => annotator || say("noName");

export function byline({ annotator, createTime }) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  const time = createTime && new Date(createTime).toLocaleString(document.documentElement.lang, style);
  return [element("bdi", {}, nameOf(annotator)), time && ` · ${time}`];
}

/** Pairs of a phrase and a count. */
export function figures(pairs) {
  const figure = ([name, value]) => {
    const shown = typeof value === "number" ? number(value) : value;
    return element("div", {}, element("dt", {}, say(name)), element("dd", { "data-figure": name }, shown ?? "–"));
  };
  return element("dl", { class: "figures" }, pairs.map(figure));
}

/** It may scroll, so it must be reachable by keyboard. */
export function table(name, headings, rows) {
  const head = element(
    "tr",
    {},
    headings.map((heading) => element("th", { scope: "col" }, say(heading))),
  );
  const body = rows.map((cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element("td", {}, cell)),
    ),
  );
  const whole = element("table", {}, element("thead", {}, head), element("tbody", {}, body));
  return element("div", { class: "table", role: "group", "aria-label": say(name), tabindex: 0 }, whole);
}

/** The server's own words, which are English and technical, for whoever wants them. */
export function serverWords(message) {
  const summary = element("summary", {}, say("details"));
  return message && element("details", {}, summary, element("p", { lang: "en" }, message));
}

export const failureText = (failure) => [element("p", {}, explain(failure)), serverWords(failure.message)];

/** A draft's words, with a button in every gap. */
export function cuts(draft) {
  const word = ([first, last]) => {
    const parts = draft.pieces.slice(first, last + 1).map((piece, place) => {
      const index = first + place;
      const kind = classes({ piece: true, first: index === first, last: index === last });
      const shown = element("span", { class: kind, "data-index": index }, piece.text);
      return element("span", { class: "pair" }, shown, index < draft.gaps.length && gapButton(draft, index));
    });
    return element("span", { class: "word" }, parts);
  };
  const attributes = { class: "cuts", role: "group", "aria-label": say("gaps"), lang: textLanguage() };
  return element("div", attributes, wordRanges(draft).map(word));
}

function gapButton(draft, index) {
  const [gap, left, right] = [draft.gaps[index], draft.pieces[index], draft.pieces[index + 1]];
  const tight = !gap.free && !gap.cut && right.start === left.end;
  const uncertain = gap.uncertain && !gap.judged;
  return button("gap", null, {
    argument: index,
    class: classes({ gap: true, tight, uncertain, judged: gap.judged, cursor: index === draft.cursor }),
    tabindex: -1,
    "aria-label": say("cutBetween", left.text, right.text),
    "aria-pressed": String(gap.cut),
  });
}

export function keyHints(...hints) {
  const hint = ([keys, name]) =>
    element(
      "span",
      {},
      keys.map((key) => [element("kbd", {}, key), " "]),
      say(name),
    );
  return hints.map(hint);
}

/** Wraps actions so that each gets the draft on screen, and does nothing without one. */
export function onDraft(draftOnScreen, actions) {
  const wrap = (action) => (argument) => draftOnScreen() && action(draftOnScreen(), argument);
  return Object.fromEntries(Object.entries(actions).map(([name, action]) => [name, wrap(action)]));
}
