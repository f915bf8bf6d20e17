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
const NO_TEXT =
  "Positions stand for the text, as there is none. Give it to ActiveLearner as text=.";
const PARTS = "place passage prompt verdict opinions labels waiting error note status";

export class Panel {
  parts = Object.fromEntries(PARTS.split(" ").map((name) => [name, make("div", `alcore-${name}`)]));

  // `input(action, event)` hears of each click on a button.
  constructor(input, finder) {
    const { place, passage, prompt, verdict, opinions, labels, status } = this.parts;
    const { waiting, error, note } = this.parts;
    this.finder = finder;
    this.offer = (key, name, action) => button(key, name, (event) => input(action, event));
    this.tabs = TABS.map(([tab, name, key, title]) =>
      described(this.offer(key, name, { do: "tab", tab }), { title, "data-tab": tab }),
    );
    const actions = make(
      "div",
      "alcore-buttons alcore-actions",
      this.offer("Enter", "Save", { do: "save" }),
      this.offer(".", "Skip", { do: "skip" }),
      this.offer("Backspace", "Undo", { do: "undo" }),
      this.offer("Delete", "Clear", { do: "clear" }),
      make("span", "alcore-faint alcore-help", HELP),
      make("b", "alcore-hint", "Click here to use the keys"),
    );
    const spoken = described(make("div", "", prompt, verdict), { "aria-live": "polite" });
    const messages = described(make("div", "alcore-messages", waiting, error, note), {
      role: "alert",
    });
    this.card = make("div", "alcore-card", place, passage, spoken, opinions);
    this.answers = make("div", "alcore-answers", labels, actions);
    labels.classList.add("alcore-buttons");
    const head = make("div", "alcore-head", ...this.tabs);
    this.root = make("div", "alcore", head, this.card, finder.node, messages, this.answers, status);
    described(this.root, {
      role: "application",
      "aria-label": "Labelling",
      "aria-description": `${HELP} The arrows select too, and each button has its key.`,
      tabindex: 0,
      "data-lm-suppress-shortcuts": true, // JupyterLab leaves the keys of such an element alone
    });
  }

  // The tabs, and either the question or the finder.
  drawFrame(view) {
    const { form } = this.finder;
    this.finder.node.hidden = !form;
    this.card.hidden = this.answers.hidden = Boolean(form);
    for (const tab of this.tabs) tab.ariaPressed = tab.dataset.tab === (form ?? view.tab ?? "ask");
  }

  drawQuestion(view, draft) {
    const { place, passage, opinions, labels, prompt, verdict } = this.parts;
    this.drawFrame(view);
    if (view.isDone) {
      for (const node of [place, passage, opinions, labels, verdict]) node.replaceChildren();
      return prompt.replaceChildren(make("b", "", "Nothing is left to ask."));
    }
    const title = titleOf(view) && make("span", "alcore-badge", titleOf(view));
    place.replaceChildren(
      title,
      make("bdi", "", plain(placeOf(view))),
      view.hasText ? "" : NO_TEXT,
    );
    const agree = ({ name, key, marks }, j) => {
      const take = this.offer(key, `Agree with ${name}`, { do: "agree", choice: j });
      return make("div", "", take, " ", ...told(view, asMarks(marks)));
    };
    opinions.replaceChildren(...view.opinions.map(agree));
    const choices = view.names.map((name, choice) => {
      const node = this.offer(view.keys[choice], name, { do: "label", choice });
      return described(coloured(node, view, choice), { "data-choice": choice });
    });
    labels.replaceChildren(
      ...choices,
      view.canAdd ? this.offer("+", "Add a type", { do: "tab", tab: "add" }) : "",
    );
    labels.dir = view.view === "links" ? direction(view.names.slice(0, -1)) : "ltr";
    this.drawMarks(draft);
  }

  drawMarks(draft) {
    const { view } = draft;
    this.text = drawText(view, draft.marks);
    this.text.classList.toggle("single", !view.isWhole);
    this.words = [...this.text.querySelectorAll(".alcore-word")];
    if (view.view !== "documents")
      this.words.forEach((node, p) => (node.dataset.key = view.wordKeys[p] ?? ""));
    if (!view.isWhole || view.kind === "review") highlight(this.text, "asked", view.target);
    const line = (className, ...parts) =>
      described(make("div", className, ...parts), { dir: this.text.dir });
    const [name, subject] = view.heading ?? [];
    const { passage, labels } = this.parts;
    passage.replaceChildren(
      name ? make("div", "alcore-heading", `${name}: `, make("bdi", "", plain(subject))) : "",
      line("alcore-around", plain(view.before ?? "")),
      this.text,
      line("alcore-around", plain(view.after ?? "")),
    );
    if (view.view === "links") passage.append(labels);
    else if (!this.answers.contains(labels)) this.answers.prepend(labels);
    this.drawSelection(draft);
  }

  drawSelection(draft) {
    const { view, selection } = draft;
    highlight(this.text, "selected", selection);
    for (const node of this.words) node.ariaSelected = node.matches(".selected");
    const barred = `${selection}` === `${view.target}` ? view.barred : [];
    for (const node of this.parts.labels.children)
      node.classList.toggle("barred", barred.includes(Number(node.dataset.choice)));
    this.parts.prompt.replaceChildren(...prompt(draft));
    this.parts.verdict.replaceChildren(...verdict(draft));
  }

  drawProgress(progress) {
    if (!progress.measure) return;
    const tab = this.tabs.find((own) => own.dataset.tab === "conflict");
    tab.hidden = !progress.conflicts;
    tab.firstChild.textContent = `Conflicts (${progress.conflicts})`;
    this.parts.status.replaceChildren(...statusLines(progress));
  }

  // Whether the words that an answer is about can be seen. If not, it scrolls to them.
  reveal({ view, selection }) {
    const words = view.isWhole ? this.words : this.words.slice(...selection);
    if (words.every(isVisible)) return true;
    for (const node of [this.card, this.text]) node.scrollIntoView({ block: "nearest" });
    return false;
  }
}
