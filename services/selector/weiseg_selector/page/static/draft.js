// A sample being corrected. Offsets count code points, as the server's do.

const BLANK = /^[\s\p{Cf}]+$/u;
const graphemes = new Intl.Segmenter();

/** What a person sees as one character, as [start, end]. White space is left out. */
function piecesOf({ text, starts, ends, gaps = [] }, characters) {
  const edges = new Set([0, ...starts, ...ends, ...gaps.map((gap) => gap.offset)]);
  let offset = 0;
  for (const { segment } of graphemes.segment(text)) edges.add((offset += [...segment].length));
  const sorted = [...edges].sort((a, b) => a - b);
  return sorted
    .slice(1)
    .map((end, index) => [sorted[index], end])
    .filter(([start, end]) => starts.some((first, word) => first <= start && end <= ends[word]))
    .filter(([start, end]) => !BLANK.test(characters.slice(start, end).join("")));
}

export class Draft {
  /** `source` is a leased Sample, or the Annotation of an earlier label. Gap i follows piece i. */
  constructor(source) {
    this.source = source;
    this.isEarlier = !source.gaps;
    this.id = source.id ?? source.sampleId;
    this.leaseId = source.leaseId;
    this.characters = [...source.text];
    this.pieces = piecesOf(source, this.characters);
    const open = new Map(source.gaps?.map((gap) => [gap.offset, gap]));
    const unknown = new Set(source.unknownGaps);
    this.gaps = this.pieces.slice(1).map(([next], index) => {
      const offset = this.pieces[index][1];
      return {
        offset,
        cut: source.ends.some((end) => offset <= end && end <= next),
        free: this.isEarlier || open.has(offset),
        uncertain: open.get(offset)?.uncertain ?? false,
        entropy: open.get(offset)?.entropy ?? 0,
        judged: this.isEarlier && !unknown.has(offset),
      };
    });
    this.questions = this.#where((gap) => gap.uncertain);
    if (!this.questions.length && !this.isEarlier) {
      const highest = Math.max(...this.gaps.map((gap) => gap.entropy));
      this.questions = this.#where((gap) => gap.free && gap.entropy === highest).slice(0, 1);
    }
    this.cursor = this.questions[0] ?? 0;
    this.edits = [];
  }

  /** The test set must be labelled in full. */
  get allowsQuick() {
    return !this.source.test && this.questions.length > 0;
  }

  get unanswered() {
    return this.questions.filter((index) => !this.gaps[index].judged);
  }

  slice(start, end) {
    return this.characters.slice(start, end).join("");
  }

  /** Goes to the next gap, or the one before, among those that no rule fixes or the uncertain ones. */
  move(step, onlyUncertain) {
    const stops = onlyUncertain ? this.questions : this.#where((gap) => gap.free);
    const ordered = step < 0 ? stops.toReversed() : stops;
    this.cursor = ordered.find((index) => (index - this.cursor) * step > 0) ?? ordered[0] ?? this.cursor;
  }

  judge(index, cut) {
    const gap = this.gaps[index];
    if (!gap) return;
    this.edits.push([index, { ...gap }]);
    Object.assign(gap, { cut, judged: true });
    this.cursor = index;
  }

  undoEdit() {
    const [index, before] = this.edits.pop();
    this.gaps[index] = before;
    this.cursor = index;
  }

  /** Each word as its first and last piece. `isCut` may pretend about a gap. */
  words(isCut = (index) => this.gaps[index].cut) {
    const lasts = [...this.#where((_, index) => isCut(index)), this.gaps.length];
    return lasts.map((last, word) => [word ? lasts[word - 1] + 1 : 0, last]);
  }

  /** The words at the cursor, if it were cut or joined. */
  preview(cut) {
    return this.words((index) => (index === this.cursor ? cut : this.gaps[index].cut))
      .filter(([first, last]) => first <= this.cursor + 1 && this.cursor <= last)
      .map(([first, last]) => this.slice(this.pieces[first][0], this.pieces[last][1]));
  }

  /** A partial label names the gaps that nobody judged. */
  toAnnotation(partial) {
    const words = this.words();
    return {
      sampleId: this.id,
      text: this.source.text,
      starts: words.map(([first]) => this.pieces[first][0]),
      ends: words.map(([, last]) => this.pieces[last][1]),
      unknownGaps: this.gaps.filter((gap) => partial && gap.free && !gap.judged).map((gap) => gap.offset),
    };
  }

  #where(test) {
    return this.gaps.flatMap((gap, index) => (test(gap, index) ? [index] : []));
  }
}
