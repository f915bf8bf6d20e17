// The marks and the selection on one screen. The page draws these, and Enter sends the same ones.
import { range } from "./dom.js";
import { asMarks, drawnMarks, isSomething } from "./text.js";

export class Draft {
  #earlier = []; // the marks before each correction
  #picked; // the word whose key was the last input

  constructor(view) {
    this.view = view;
    this.marks = asMarks(view.marks);
    const stops = this.#stops();
    const first = stops.find(({ state }) => ["doubtful", "conflict"].includes(state)) ?? stops[0];
    const isFree = view.isWhole && ["ask", "audit"].includes(view.tab);
    this.select(...(isFree && first ? [first.start, first.end] : view.target));
  }

  get selection() {
    return [Math.min(this.anchor, this.cursor), Math.max(this.anchor, this.cursor) + 1];
  }

  get isEdited() {
    return this.#earlier.length > 0;
  }

  select(start, end) {
    [this.anchor, this.cursor, this.#picked] = [start, end - 1, undefined];
  }

  moveTo(position, extend) {
    this.#picked = undefined;
    this.cursor = Math.min(Math.max(position, 0), this.view.words.length - 1);
    if (!extend || !["words", "phrases"].includes(this.view.view)) this.anchor = this.cursor;
  }

  step(isForward, extend) {
    const [start, end] = this.selection;
    const from = extend ? this.cursor : isForward ? end - 1 : start;
    this.moveTo(from + (isForward ? 1 : -1), extend);
  }

  // To the next or the previous mark or doubt, and round again.
  jump(isForward) {
    const [start, end] = this.selection;
    const stops = isForward ? this.#stops() : this.#stops().reverse();
    const isBeyond = (own) => (own.start - start || end - own.end) * (isForward ? 1 : -1) > 0;
    const stop = stops.find(isBeyond) ?? stops[0];
    if (stop) this.select(stop.start, stop.end);
  }

  // The smallest span around a word, or else the word.
  selectAround(position) {
    const holds = ({ start, end }) => start <= position && position < end;
    const around = drawnMarks(this.view, this.marks).findLast(holds);
    this.select(around?.start ?? position, around?.end ?? position + 1);
  }

  // A word's key selects what is around it. A second one selects from the first word to its own.
  pick(position) {
    const first = this.#picked;
    if (first === undefined) {
      this.selectAround(position);
      this.#picked = position;
    } else {
      this.moveTo(first, false);
      this.moveTo(position, true);
    }
  }

  labelled(choice) {
    const [start, end] = this.selection;
    return [{ start, end, choice }];
  }

  // What Enter saves: the whole passage, or the selection with the one label that it shows.
  get answer() {
    if (this.view.isWhole)
      return this.marks.some(({ choice }) => choice === null) ? [] : this.marks;
    const [start, end] = this.selection;
    const isIn = (mark) =>
      this.view.view === "phrases"
        ? mark.start === start && mark.end === end
        : mark.start < end && start < mark.end;
    const choices = new Set(this.marks.filter(isIn).map(({ choice }) => choice));
    choices.delete(null);
    return choices.size === 1 ? this.labelled(...choices) : [];
  }

  // Puts marks in place of those that they overlap, or among phrases, of those that they cross.
  correct(marks) {
    this.#earlier.push(this.marks);
    for (const mark of marks) {
      const left = this.marks.flatMap((old) => this.#leftOf(old, mark));
      this.marks = [
        ...left,
        ...this.#cut({ ...mark, choice: mark.choice ?? this.view.nothing, state: "edited" }),
      ];
    }
    const { view, areTypes } = this.view;
    if (areTypes || view === "phrases") this.#picked = undefined;
    else this.step(true, false);
  }

  undo() {
    this.marks = this.#earlier.pop();
    this.#picked = undefined;
  }

  #leftOf(old, { start, end, choice }) {
    if (old.end <= start || end <= old.start) return [old];
    const cleared = { ...old, choice: this.view.nothing, state: "edited" };
    if (this.view.view !== "phrases")
      return this.#cut(cleared).filter((own) => own.end <= start || end <= own.start);
    if (old.start === start && old.end === end) return [];
    const crosses = (old.start - start) * (old.end - end) > 0;
    return [crosses && isSomething(this.view, { choice }) ? cleared : old];
  }

  // Only an entity or a phrase has several words. Any other label is each word's own.
  #cut(mark) {
    const { view, areTypes } = this.view;
    if (view === "phrases" || (areTypes && isSomething(this.view, mark))) return [mark];
    return range(mark.start, mark.end).map((p) => ({ ...mark, start: p, end: p + 1 }));
  }

  #stops() {
    const isDoubt = (mark) => mark.state === "doubtful" && !isSomething(this.view, mark);
    const doubts = this.view.view === "phrases" ? [] : this.marks.filter(isDoubt);
    const stops = [...drawnMarks(this.view, this.marks), ...doubts];
    return stops.sort((a, b) => a.start - b.start || b.end - a.end);
  }
}
