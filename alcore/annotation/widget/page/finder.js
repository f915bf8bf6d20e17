// What takes the passage's place for a while: a list of passages to open, or a word to type.
import { button, described, make, plain } from "./dom.js";
import { asMarks, drawText, highlight } from "./text.js";
import { placeOf } from "./wording.js";

export const FORMS = {
  history: { field: "Search your answers", isList: true },
  errors: { isList: true },
  search: { field: "A word or a name", submit: "Ask about passages that have it" },
  add: { field: "The new type's name", submit: "Add it" },
};

export class Finder {
  #word = make("input", "");
  #label = described(make("select", ""), { "aria-label": "Label" });
  #submit = make("span", "");
  #caption = described(make("span", "alcore-faint"), { role: "status" });
  #list = make("div", "alcore-rows");
  #current = 0;
  #asked = 0; // counts the lists that were asked for, of which only the last is drawn
  form; // the name of the one that is open, if any is
  node = make("div", "alcore-finder");

  // `leave(request, event, note)` hears of what is chosen.
  constructor(kernel, leave) {
    [this.kernel, this.leave] = [kernel, leave];
    const fields = [this.#word, this.#label, this.#submit, this.#caption];
    this.node.append(make("div", "alcore-buttons", ...fields), this.#list);
    this.#word.addEventListener("input", () => this.#fetch());
    this.#label.addEventListener("change", () => this.#fetch());
  }

  open() {
    const { field, submit } = FORMS[this.form];
    described(this.#word, { placeholder: field, "aria-label": field });
    this.#word.value = this.#label.value = "";
    this.#word.hidden = !field;
    this.#label.hidden = this.form !== "history";
    this.#submit.replaceChildren(submit ? button("Enter", submit, (e) => this.#choose(e)) : "");
    this.#word.focus({ preventScroll: true });
    this.#fetch();
  }

  // Says whether the key is used. It waits for the list, so it never chooses from the one before.
  onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (event.isComposing || event.target === this.#label) return true;
    this.#word.focus({ preventScroll: true });
    if (step === undefined) return !this.#word.hidden;
    event.preventDefault();
    if (step) this.kernel.inTurn(() => this.#point(this.#current + step));
    else this.#choose(event);
    return true;
  }

  #choose(event) {
    const [form, word] = [this.form, this.#word.value];
    if (form === "search") return this.leave({ do: "switch", tab: form, word }, event);
    if (form === "add") return this.leave({ do: form, word }, event);
    this.kernel.inTurn(() => this.#list.children[this.#current]?.click());
  }

  #point(j) {
    this.#current = Math.min(Math.max(j, 0), Math.max(this.#list.children.length - 1, 0));
    for (const [k, row] of [...this.#list.children].entries())
      row.classList.toggle("current", k === this.#current);
    this.#list.children[this.#current]?.scrollIntoView({ block: "nearest" });
  }

  #fetch() {
    const number = ++this.#asked;
    const request = { do: this.form, word: this.#word.value, label: this.#label.value };
    this.#list.replaceChildren();
    this.#caption.textContent = "";
    if (!FORMS[this.form].isList) return;
    const draw = (reply) => number === this.#asked && this.#draw(reply);
    this.kernel.inTurn(() => number === this.#asked && this.kernel.send(request, draw));
  }

  #draw({ rows = [], labels = [], caption, error }) {
    if (this.#label.length !== labels.length + 1) {
      const options = labels.map((name) => new Option(name, name));
      this.#label.replaceChildren(new Option("Any label", ""), ...options);
    }
    this.#list.replaceChildren(...rows.map((row) => this.#row(row)));
    this.#caption.textContent = error ?? caption;
    this.#point(0);
  }

  #row(row) {
    const { instance, variable, note } = row;
    const text = drawText(row, asMarks(row.marks));
    if (row.target) highlight(text, "asked", row.target);
    const about = [note, row.heading?.join(": "), placeOf(row)].filter(Boolean).join(" · ");
    const node = make("button", "", make("div", "alcore-faint", plain(about)), text);
    const request = { do: "open", instance, variable };
    node.addEventListener("click", (event) => this.leave(request, event, note));
    return node;
  }
}
