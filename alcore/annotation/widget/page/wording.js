// The question in words, what Enter would save, and the lines about progress.
import { described, make } from "./dom.js";
import { drawnMarks, isSomething, wordsOf } from "./text.js";

const TITLES = { audit: "Audit", review: "Review", conflict: "Conflict", search: "Search" };
const QUESTIONS = {
  words: (words) => ["What is ", ...words, "?"],
  roles: (words, view) => ["What role has ", ...words, " for ", ...quoted(view.heading[1]), "?"],
  links: (words) => ["Which word of the second sentence translates ", ...words, "?"],
  phrases: (words) => ["Is ", ...words, " a phrase, and of which type?"],
  documents: () => ["Is this document relevant to the query?"],
};

export function quoted(words) {
  return ["“", make("bdi", "", words.length > 70 ? `${words.slice(0, 68)}…` : words), "”"];
}

function counted(n, one, many = `${one}s`) {
  return `${n} ${n === 1 ? one : many}`;
}

export function placeOf(view) {
  return [view.document, view.place].filter(Boolean).join(", ");
}

export function titleOf(view) {
  if (view.tab in TITLES) return `${TITLES[view.tab]}, ${view.left} left`;
  return view.isCheck ? "Spot check" : view.tab === "history" ? "An earlier answer" : "";
}

// As in: “Ada King” as PER; “London” as LOC.
export function told(view, marks) {
  const drawn = drawnMarks(view, marks);
  const all = { start: marks[0].start, end: marks.at(-1).end, choice: marks[0].choice };
  return (drawn.length ? drawn : [all]).flatMap(({ start, end, choice }, j) => [
    j ? "; " : "",
    ...(view.view === "documents" ? ["it"] : quoted(wordsOf(view, start, end))),
    " as ",
    make("b", "", make("bdi", "", view.names[choice] ?? "unknown")),
  ]);
}

// It names the selection, since that is what the next key or click labels.
export function prompt({ view, selection }) {
  const words = quoted(wordsOf(view, ...selection));
  const aside = (...parts) => make("span", "alcore-faint", ...parts);
  const target = quoted(wordsOf(view, ...view.target));
  const task =
    view.kind === "review" ? ["Is your answer about ", ...target, " right?"] : [view.instruction];
  if (view.isWhole) return [make("b", "", ...task), aside(" Selected: ", ...words)];
  const question = make("b", "", ...QUESTIONS[view.view](words, view));
  if (`${selection}` === `${view.target}`) return [question];
  return [question, aside(" The question was about ", ...target)];
}

export function verdict({ view, marks, answer }) {
  if (!answer.length && marks.some(({ state }) => state === "conflict"))
    return ["People differ here. Agree with one of them, or choose a label."];
  if (!answer.length) return [view.isWhole ? "Some words have no label yet." : "Choose a label."];
  if (!view.isWhole) return ["Enter saves ", ...told(view, answer), "."];
  const n = drawnMarks(view, answer).length;
  const hasRest = answer.some((mark) => !isSomething(view, mark));
  const rest = hasRest && n ? `, and the rest as “${view.names[view.nothing]}”` : "";
  const count = make(
    "b",
    "",
    view.areTypes ? counted(n, "entity", "entities") : counted(n, "label"),
  );
  return ["Enter saves the passage as shown: ", count, rest, "."];
}

export function statusLines(progress) {
  const { spans, answered, counts, share, log, busy, measure, advice } = progress;
  const total = spans.reduce((sum, [, n]) => sum + n, 0);
  const shown = spans.filter(([, n]) => n || spans.length < 13);
  const each = shown.map(([name, n], j) =>
    make("span", "", j ? ", " : ": ", make("bdi", "", name), ` ${n}`),
  );
  const bar = described(make("progress", ""), { "aria-label": "Share labelled", value: share });
  const [score, ...caveats] = measure;
  return [
    spans.length ? make("div", "alcore-spans", `${counted(total, "span")} given`, ...each) : "",
    make("div", "alcore-measure", score, busy ? " · retraining…" : ""),
    ...[...caveats, advice].map((line) => make("div", "", line)),
    make("div", "", bar, `${counted(answered, "instance")} answered · ${counts} · saved in ${log}`),
  ];
}
