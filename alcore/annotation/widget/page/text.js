// A passage with its marks, in every view. A mark is { start, end, choice, state }.
import { described, make, plain, range } from "./dom.js";

const HUES = [205, 320, 140, 15, 265, 180, 90, 235]; // yellow is for doubt, and for what is asked
const RIGHT_TO_LEFT =
  /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

export function asMarks(rows) {
  return rows.map(([start, end, choice, state]) => ({ start, end, choice, state }));
}

export function isSomething(view, { choice }) {
  return choice !== null && choice !== view.nothing;
}

// The marks that are drawn, outer ones first. Neighbours in one field or one conflict are joined.
export function drawnMarks(view, marks) {
  const drawn = [];
  const own = marks.filter((mark) => isSomething(view, mark) || mark.state === "conflict");
  for (const mark of own.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = drawn.at(-1);
    const isRun = view.view === "words" && (!view.areTypes || mark.choice === null);
    if (!(isRun && last?.end === mark.start && last.choice === mark.choice))
      drawn.push({ ...mark });
    else
      Object.assign(last, { end: mark.end }, mark.state === "given" ? {} : { state: mark.state });
  }
  return drawn;
}

export function coloured(node, view, choice) {
  const rank = view.view === "links" ? 0 : choice - (choice > (view.nothing ?? Infinity));
  if (isSomething(view, { choice })) node.style.setProperty("--hue", HUES[rank % HUES.length]);
  return node;
}

export function wordsOf(view, start, end) {
  const gap = (p) => (p > start ? [view.gaps[p]].flat().join("") : "");
  return plain(
    range(start, end)
      .map((p) => gap(p) + view.words[p])
      .join(""),
  );
}

// Latin words within Hebrew or Arabic are mostly names, so capitalised ones have no vote.
export function direction(words) {
  const lettered = words.flatMap((word) => word.split(" ")).filter((word) => /\p{L}/u.test(word));
  const own = lettered.filter((word) => RIGHT_TO_LEFT.test(word));
  const others = lettered.filter((word) => !RIGHT_TO_LEFT.test(word) && !/\p{Lu}/u.test(word));
  return own.length && (own[0] === lettered[0] || own.length > others.length) ? "rtl" : "ltr";
}

export function drawText(view, marks) {
  const waiting = drawnMarks(view, marks);
  const dir = direction([...view.words, ...view.gaps.flat()]);
  const flat = view.view === "phrases" ? [] : marks;

  function gap(p) {
    const [before, bold, after] = [view.gaps[p]].flat().map(plain);
    const parts = bold ? [before, make("b", "", bold), after] : [before];
    return described(make("span", "alcore-gap", ...parts), { "data-before": p });
  }

  function word(p) {
    const mark = flat.find(({ start, end }) => start <= p && p < end);
    const name = view.names[mark?.choice];
    const node = make("span", `alcore-word ${mark?.state ?? ""}`, plain(view.words[p]));
    const spoken = name === undefined ? view.words[p] : `${view.words[p]}: ${name}, ${mark.state}`;
    return described(node, { "data-position": p, role: "option", "aria-label": spoken });
  }

  function marked({ start, end, choice, state }) {
    const name = choice === null ? "conflict" : plain(view.names[choice]);
    const tag = described(make("bdi", "alcore-tag", name), { "aria-hidden": true });
    // An invisible letter of the same direction as the last one keeps the tag beside its words.
    const last = wordsOf(view, 0, end).match(/\p{L}(?=\P{L}*$)/u)?.[0];
    const anchor = (last ? RIGHT_TO_LEFT.test(last) : dir === "rtl") ? "\u200f" : "\u200e";
    const inside = run(start, end);
    const parts = view.view === "phrases" ? [tag, ...inside] : [...inside, "\u2060", tag, anchor];
    const node = coloured(make("span", `alcore-mark ${state}`, ...parts), view, choice);
    return described(node, { "data-start": start, "data-end": end });
  }

  function run(start, end) {
    const nodes = [];
    for (let p = start; p < end;) {
      const mark = waiting[0]?.start === p ? waiting.shift() : undefined;
      nodes.push(...(p > start ? [gap(p)] : []), mark ? marked(mark) : word(p));
      p = mark?.end ?? p + 1;
    }
    return nodes;
  }

  const n = view.words.length;
  const node = make("div", `alcore-text ${view.view}`, gap(0), ...run(0, n), gap(n));
  return described(node, { dir, role: "listbox", "aria-label": "Passage" });
}

export function highlight(text, className, [start, end]) {
  for (const node of text.querySelectorAll(".alcore-word, .alcore-gap")) {
    const { position, before } = node.dataset;
    const isInside = position
      ? start <= position && position < end
      : start < before && before < end;
    node.classList.toggle(className, isInside);
  }
}
