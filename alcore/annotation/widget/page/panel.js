// All that the widget shows. The text comes first, and the buttons that answer it after it.
import { button, described, isVisible, make, plain } from "./dom.js";
import { asMarks, coloured, direction, drawText, highlight } from "./text.js";
import { placeOf, prompt, statusLines, titleOf, told, verdict } from "./wording.js";

const TABS = [
  ["ask", "Questions", "", "What the model needs most"],
  ["audit", "Audit", "", "Label random instances that training never sees, to measure the model"],
  ["errors", "Errors", "", "The model's mistakes on the audit"],
  ["review", "Review", "", "Look again at the answers that are likeliest to be mistaken"],
  ["conflict", "Conflicts", "", "Settle what several people answered differently"],
  ["search", "Search", "?", "Label the passages that have a word"],
  ["history", "History", "/", "Find your answers, and change them"],
];
const HELP = "To select, press the keys under the first and the last word, or drag. Esc leaves.";
const HINT = "Click here to use the keys";
const NO_TEXT =
  "Positions stand for the text, as there is none. Give it to ActiveLearner as text=.";
const ACTION_BUTTONS = [
  ["Enter", "Save", "save"],
  [".", "Skip", "skip"],
  ["Backspace", "Undo", "undo"],
  ["Delete", "Clear", "clear"],
];

export class Panel {
  parts = {};

  // `input(action, event)` hears of each click on a button.
  constructor(input, finder) {
    const part = (name, ...inside) => (this.parts[name] = make("div", `alcore-${name}`, ...inside));
    this.finder = finder;
    this.offer = (key, name, action) => button(key, name, (event) => input(action, event));
    this.tabs = TABS.map(([tab, name, key, title]) =>
      described(this.offer(key, name, { do: "tab", tab }), { title, "data-tab": tab }),
    );
    const actions = ACTION_BUTTONS.map(([key, name, kind]) => this.offer(key, name, { do: kind }));
    const help = [make("span", "alcore-help", HELP), make("b", "alcore-hint", HINT)];
    const passage = part("passage", part("heading"), part("before"), part("line"), part("after"));
    const spoken = part("spoken", part("prompt"), part("verdict"));
    this.root = make(
      "div",
      "alcore",
      part("head", ...this.tabs),
      part("card", part("place"), passage, spoken, part("opinions")),
      finder.node,
      described(part("messages", part("waiting"), part("error"), part("note")), { role: "alert" }),
      part("answers", part("labels"), part("actions", ...actions, ...help)),
      part("status"),
    );
    spoken.ariaLive = "polite";
    described(this.root, {
      role: "application",
      "aria-label": "Labelling",
      "aria-description": `${HELP} The arrows select too, and each button has its key.`,
      tabindex: 0,
      "data-lm-suppress-shortcuts": true, // JupyterLab leaves the keys of such an element alone
    });
  }

  say(part, ...words) {
    this.parts[part].replaceChildren(...words);
  }

  // The tabs, and either the question or the finder.
  drawFrame(view) {
    const { form } = this.finder;
    this.finder.node.hidden = !form;
    this.parts.card.hidden = this.parts.answers.hidden = Boolean(form);
    for (const tab of this.tabs) tab.ariaPressed = tab.dataset.tab === (form ?? view.tab ?? "ask");
  }

  drawQuestion(view, draft) {
    const { passage, answers, labels } = this.parts;
    this.drawFrame(view);
    passage.hidden = view.isDone;
    if (view.isDone) {
      for (const part of ["place", "opinions", "labels", "verdict"]) this.say(part);
      return this.say("prompt", make("b", "", "Nothing is left to ask."));
    }
    const title = titleOf(view) && make("span", "alcore-badge", titleOf(view));
    this.say("place", title, make("bdi", "", plain(placeOf(view))), view.hasText ? "" : NO_TEXT);
    const [name, subject] = view.heading ?? [];
    this.say("heading", ...(name ? [`${name}: `, make("bdi", "", plain(subject))] : []));
    for (const part of ["before", "after"]) this.say(part, plain(view[part] ?? ""));
    const agree = ({ name, key, marks }, choice) => {
      const take = this.offer(key, `Agree with ${name}`, { do: "agree", choice });
      return make("div", "", take, " ", ...told(view, asMarks(marks)));
    };
    this.say("opinions", ...view.opinions.map(agree));
    const choices = view.names.map((name, choice) => {
      const node = this.offer(view.keys[choice], name, { do: "label", choice });
      return described(coloured(node, view, choice), { "data-choice": choice });
    });
    const add = view.canAdd ? this.offer("+", "Add a type", { do: "tab", tab: "add" }) : "";
    this.say("labels", ...choices, add);
    labels.dir = view.view === "links" ? direction(view.names.slice(0, -1)) : "ltr";
    if (view.view === "links") passage.append(labels);
    else answers.prepend(labels);
    this.drawMarks(draft);
  }

  drawMarks(draft) {
    const { view } = draft;
    this.text = drawText(view, draft.marks);
    this.text.classList.toggle("single", !view.isWhole);
    this.parts.before.dir = this.parts.after.dir = this.text.dir;
    this.words = [...this.text.querySelectorAll(".alcore-word")];
    for (const [p, node] of this.words.entries()) node.dataset.key = view.wordKeys[p] ?? "";
    if (!view.isWhole || view.kind === "review") highlight(this.text, "asked", view.target);
    this.say("line", this.text);
    this.drawSelection(draft);
  }

  drawSelection(draft) {
    const { view, selection } = draft;
    highlight(this.text, "selected", selection);
    for (const node of this.words) node.ariaSelected = node.matches(".selected");
    const barred = `${selection}` === `${view.target}` ? view.barred : [];
    for (const node of this.parts.labels.children)
      node.classList.toggle("barred", barred.includes(Number(node.dataset.choice)));
    this.say("prompt", ...prompt(draft));
    this.say("verdict", ...verdict(draft));
  }

  drawProgress(progress) {
    if (!progress.measure) return;
    const tab = this.tabs.find((own) => own.dataset.tab === "conflict");
    tab.hidden = !progress.conflicts;
    tab.firstChild.textContent = `Conflicts (${progress.conflicts})`;
    this.say("status", ...statusLines(progress));
  }

  // Whether the words that an answer is about can be seen. If not, it scrolls to them.
  // Their lines wrap, so the first and the last word tell.
  reveal({ view, selection }) {
    const words = view.isWhole ? this.words : this.words.slice(...selection);
    if ([words[0], words.at(-1)].every(isVisible)) return true;
    for (const node of [this.parts.card, this.text]) node.scrollIntoView({ block: "nearest" });
    return false;
  }
}
