// A text being corrected, as plain data that can be saved. Offsets count code points, as the server's do.
// Its `pieces` are what a person sees as characters, and gap i follows piece i.

const BLANK = /^[\s\p{Cf}]+$/u;
const CONTEXT_CHARACTERS = 140;
const graphemes = new Intl.Segmenter();

/** A Sample as the model cuts it or, if `label` is given, as that Annotation does. */
export function draftOf(sample, label = null) {
  const { text, starts, ends } = label ?? sample;
  const pieces = piecesOf(text, starts, ends, sample.gaps);
  const open = new Map(sample.gaps.map((gap) => [gap.offset, gap]));
  const unknown = new Set(label?.unknownGaps);
  const gaps = pieces.slice(1).map((next, index) => {
    const offset = pieces[index].end;
    return {
      cut: ends.some((end) => offset <= end && end <= next.start),
      free: open.has(offset) || unknown.has(offset),
      uncertain: label ? unknown.has(offset) : (open.get(offset)?.uncertain ?? false),
      known: Boolean(label) && !unknown.has(offset),
      judged: false,
    };
  });
  const entropies = pieces.map(({ end }) => open.get(end)?.entropy ?? 0);
  const questions = label ? [] : questionsAmong(gaps, entropies);
  return {
    id: sample.id,
    text,
    ...contextOf(sample),
    test: Boolean(label?.test ?? sample.test),
    version: label?.version ?? "",
    pieces,
    gaps,
    questions,
    cursor: questions[0] ?? indexesOf(gaps, (gap) => gap.free)[0] ?? 0,
    edits: [],
  };
}

/** A string with no more than its `words`, such as a new word. Every gap is open. */
export function draftOfWords(text, words) {
  const [starts, ends] = [[], []];
  let position = 0;
  for (const word of words) {
    position = text.indexOf(word, position);
    starts.push([...text.slice(0, position)].length);
    ends.push(starts.at(-1) + [...word].length);
    position += word.length;
  }
  const draft = draftOf({ id: text, text, starts, ends, gaps: [], offset: 0 });
  for (const gap of draft.gaps) gap.free = true;
  return draft;
}

function piecesOf(text, starts, ends, gaps) {
  const characters = [...text];
  const edges = new Set([0, ...starts, ...ends, ...gaps.map((gap) => gap.offset)]);
  let offset = 0;
  for (const { segment } of graphemes.segment(text)) edges.add((offset += [...segment].length));
  const sorted = [...edges].sort((a, b) => a - b);
  return sorted
    .slice(1)
    .map((end, index) => ({ start: sorted[index], end, text: characters.slice(sorted[index], end).join("") }))
    .filter(({ start, end }) => starts.some((first, word) => first <= start && end <= ends[word]))
    .filter((piece) => !BLANK.test(piece.text));
}

/** The uncertain gaps or, if the model is sure of all, the one that it is least sure of. */
function questionsAmong(gaps, entropies) {
  const uncertain = indexesOf(gaps, (gap) => gap.uncertain);
  if (uncertain.length) return uncertain;
  return indexesOf(gaps, (gap) => gap.free)
    .sort((a, b) => entropies[b] - entropies[a])
    .slice(0, 1);
}

function contextOf({ post, offset, text }) {
  const characters = [...(post?.text ?? "")];
  const end = offset + [...text].length;
  const [from, to] = [Math.max(offset - CONTEXT_CHARACTERS, 0), end + CONTEXT_CHARACTERS];
  return {
    before: (from > 0 ? "…" : "") + characters.slice(from, offset).join(""),
    after: characters.slice(end, to).join("") + (to < characters.length ? "…" : ""),
  };
}

function indexesOf(gaps, test) {
  return gaps.flatMap((gap, index) => (test(gap, index) ? [index] : []));
}

export const isEdited = (draft) => draft.edits.length > 0;
export const unanswered = (draft) => draft.questions.filter((index) => !draft.gaps[index].judged);

/** Goes to the next gap, or the one before, among those that no rule fixes or among the questions. */
export function move(draft, step, onlyQuestions = false) {
  const stops = onlyQuestions ? draft.questions : indexesOf(draft.gaps, (gap) => gap.free);
  const ordered = step < 0 ? stops.toReversed() : stops;
  draft.cursor = ordered.find((index) => (index - draft.cursor) * step > 0) ?? ordered[0] ?? draft.cursor;
}

export function judge(draft, index, cut = !draft.gaps[index]?.cut) {
  const gap = draft.gaps[index];
  if (!gap) return;
  draft.edits.push([index, { ...gap }]);
  Object.assign(gap, { cut, judged: true });
  draft.cursor = index;
}

export function undoEdit(draft) {
  const [index, before] = draft.edits.pop();
  draft.gaps[index] = before;
  draft.cursor = index;
}

/** Edits `draft` until it is cut as an Annotation of the same text says, but for that one's unknown gaps. */
export function editToMatch(draft, { ends, unknownGaps }) {
  draft.gaps.forEach((gap, index) => {
    const { end } = draft.pieces[index];
    const cut = ends.includes(end);
    if (!unknownGaps.includes(end) && (cut !== gap.cut || (draft.version && !gap.known))) judge(draft, index, cut);
  });
}

/** Each word as its first and last piece. `isCut` may pretend about a gap. */
export function wordRanges(draft, isCut = (gap) => gap.cut) {
  const lasts = [...indexesOf(draft.gaps, isCut), draft.gaps.length];
  return lasts.map((last, word) => [word ? lasts[word - 1] + 1 : 0, last]);
}

function spans(draft, ranges) {
  return {
    text: draft.text,
    starts: ranges.map(([first]) => draft.pieces[first].start),
    ends: ranges.map(([, last]) => draft.pieces[last].end),
  };
}

/** The words of an Annotation or a Sample. */
export function wordsOf({ text, starts, ends }) {
  const characters = [...text];
  return starts.map((start, word) => characters.slice(start, ends[word]).join(""));
}

export const currentWords = (draft) => wordsOf(spans(draft, wordRanges(draft)));

/** The words at the cursor, if it were cut or joined. */
export function preview(draft, cut) {
  const ranges = wordRanges(draft, (gap, index) => (index === draft.cursor ? cut : gap.cut));
  const near = ranges.filter(([first, last]) => first <= draft.cursor + 1 && draft.cursor <= last);
  return wordsOf(spans(draft, near));
}

/** A partial label names the gaps that nobody judged. */
export function annotationOf(draft, isPartial) {
  const unknown = indexesOf(draft.gaps, (gap) => isPartial && gap.free && !gap.known && !gap.judged);
  return {
    sampleId: draft.id,
    version: draft.version,
    ...spans(draft, wordRanges(draft)),
    unknownGaps: unknown.map((index) => draft.pieces[index].end),
  };
}
