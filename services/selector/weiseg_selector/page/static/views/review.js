// The view of who did what, of earlier labels, and of those that contradict one another.

import { wordsOf } from "../draft.js";
import { findContradictions, findLabels, findMore } from "../review.js";
import { isPoolGone, visit } from "../store.js";
import { number, say } from "../wording.js";
import { byId, element, fill, fillMenu } from "./dom.js";
import { button, byline, nameOf, note, table, wordList } from "./parts.js";

// In the menu a name follows this mark, since "" is a name too: that of work without one.
const NAMED = "=";

export const enter = () => isPoolGone() || Promise.all([find(), findContradictions()]);

export const actions = {
  find: () => find(),
  person: (choice) => {
    visit.person = choice;
    return find();
  },
  more: findMore,
  contradictions: findContradictions,
};

function find() {
  const annotator = visit.person ? visit.person.slice(NAMED.length) : undefined;
  return findLabels({ text: byId("query").value, annotator });
}

export function draw() {
  const people = visit.status?.contributions ?? [];
  const choices = new Set([
    ...people.map(({ annotator }) => NAMED + annotator),
    ...(visit.person ? [visit.person] : []),
  ]);
  const options = [...choices].sort().map((choice) => [choice, nameOf(choice.slice(NAMED.length))]);
  fillMenu("person", [["", say("anybody")], ...options], visit.person ?? "");
  fill(
    "people",
    people.length
      ? table("people", ["annotator", "labels", "wordAnswers"], people.map(personRow))
      : note(say("nobodyYet")),
  );
  fill("found", visit.search && found(visit.search));
  fill("contradictions", visit.contradictions ? contradictions(visit.contradictions) : note(say("working")));
}

function personRow({ annotator, labelCount, wordAnswerCount }) {
  const name = button("person", nameOf(annotator), { argument: NAMED + annotator, class: "link" });
  return [name, number(labelCount), number(wordAnswerCount)];
}

function found({ labels, totalCount, nextPageToken }) {
  if (totalCount === null) return note(say("working"));
  if (!totalCount) return note(say("nothingFound"));
  return [
    note(say("shownOf", labels.length, totalCount)),
    labelList(labels),
    nextPageToken && button("more", say("more")),
  ];
}

/** A row names only its sample. Opening it fetches the label as it is by then. */
function labelList(labels) {
  const row = (label) => {
    const marks = [label.test && say("tests"), label.unknownGaps.length > 0 && say("partial")].filter(Boolean);
    const source = element(
      "small",
      {},
      byline(label),
      marks.map((mark) => ` · ${mark}`),
    );
    return element(
      "li",
      {},
      button("open", wordList(wordsOf(label)), { argument: label.sampleId, class: "line" }),
      source,
    );
  };
  return element("ul", { class: "lines" }, labels.map(row));
}

function contradictions({ contradictions: some, totalCount }) {
  if (!totalCount) return note(say("noContradictions"));
  const title = ({ words, labelCount }, index) => [
    index > 0 && ` ${say("versus")} `,
    wordList(words),
    ` ×${number(labelCount)}`,
  ];
  const reading = ({ words, annotations }) => [element("h3", {}, wordList(words)), labelList(annotations)];
  const item = ({ readings }) =>
    element("details", {}, element("summary", {}, readings.map(title)), readings.map(reading));
  return [note(say("shownOf", some.length, totalCount)), some.map(item)];
}
