// The entry point: what each key and click does. It is used, waits, or is refused with a message.
import { Draft } from "./draft.js";
import { FORMS, Finder } from "./finder.js";
import { Kernel } from "./kernel.js";
import { keyNames } from "./keys.js";
import { Panel } from "./panel.js";
import { asMarks, wordsOf } from "./text.js";
import { quoted } from "./wording.js";

const ACTIONS = {
  Enter: { do: "save" },
  ".": { do: "skip" },
  Backspace: { do: "undo" },
  Delete: { do: "clear" },
  "!": { do: "overrule" },
  "/": { do: "tab", tab: "history" },
  "?": { do: "tab", tab: "search" },
  "+": { do: "tab", tab: "add" },
};
const MOVES = {
  ArrowLeft: (draft, extend, isRtl) => draft.step(isRtl, extend),
  ArrowRight: (draft, extend, isRtl) => draft.step(!isRtl, extend),
  ArrowUp: (draft) => draft.jump(false),
  ArrowDown: (draft) => draft.jump(true),
  Home: (draft, extend) => draft.moveTo(0, extend),
  End: (draft, extend) => draft.moveTo(Infinity, extend),
};
const REFUSALS = {
  early: "Not saved: that came before you could see this passage. Look, and answer again.",
  busy: "That input was not used: it came while the kernel had yet to reply to the one before.",
  unseen:
    "Not saved: some of the text was out of view. Answer again, or zoom out if it does not fit.",
  edited:
    "Your corrections are not saved yet. Save them with Enter, or undo them, before you leave.",
};

function lossOf(view, reason) {
  const words = quoted(wordsOf(view, 0, view.words.length));
  return ["Your corrections to ", ...words, ` were not saved: ${reason}.`];
}

function actionOf(key, view) {
  if (key in ACTIONS || view.isDone) return ACTIONS[key];
  const own = [
    { do: "label", choice: view.keys.indexOf(key) },
    { do: "agree", choice: view.opinions.findIndex((opinion) => opinion.key === key) },
    { do: "pick", choice: view.wordKeys.slice(0, view.words.length).indexOf(key) },
  ];
  return own.find(({ choice }) => choice >= 0);
}

function render({ model, el }) {
  const kernel = new Kernel(model, (isBusy, text) => {
    root.ariaBusy = isBusy;
    panel.say("waiting", text);
  });
  const finder = new Finder(kernel, leave);
  const panel = new Panel(input, finder);
  const { root } = panel;
  let view = {};
  let draft;
  let shownAt = 0;
  let refusedAt = 0;
  let isSaving = false;
  let refused; // the marks that a rule has just refused
  let dragStart;
  const isUnsaved = () => draft?.isEdited && !isSaving;

  // The message stays until a later input has gone to the kernel.
  function refuse(...words) {
    refusedAt = performance.now();
    panel.say("error", ...words);
  }

  function withdraw() {
    refused = undefined;
    panel.parts.error.querySelector("button")?.remove();
  }

  function send(request, event, note = "") {
    if (event.timeStamp > refusedAt) panel.say("error");
    panel.say("note");
    isSaving = request.do === "save";
    kernel.send({ ...request, serial: view.serial }, (reply) => {
      isSaving = false;
      panel.say("note", reply.note || note);
      refused = reply.canOverrule ? request.marks : undefined;
      const overrule = refused ? panel.offer("!", "Save it anyway", { do: "overrule" }) : "";
      if (reply.error) refuse(reply.error, " ", overrule);
    });
  }

  // An answer counts only if there was the time and the room to see what it is about.
  function answer(request, event) {
    if (event.timeStamp < shownAt + model.get("glance")) return refuse(REFUSALS.early);
    if (panel.reveal(draft)) return send(request, event);
    shownAt = performance.now();
    refuse(REFUSALS.unseen);
  }

  function save(marks, event, overrule = false) {
    if (!marks.length) return refuse("Not saved. ", panel.parts.verdict.textContent);
    const rows = marks.map(({ start, end, choice }) => [start, end, choice]);
    answer({ do: "save", marks: rows, overrule }, event);
  }

  // A whole passage is corrected in place, and saved by Enter. A single label is saved at once.
  function give(marks, event) {
    if (!view.isWhole) return save(marks, event);
    draft.correct(marks);
    panel.drawMarks(draft);
  }

  function move(change) {
    if (view.isDone) return;
    withdraw();
    change();
    panel.drawSelection(draft);
  }

  function undo(event) {
    if (!draft?.isEdited) return send({ do: "undo" }, event);
    withdraw();
    draft.undo();
    panel.drawMarks(draft);
  }

  function showFinder(form) {
    root.focus({ preventScroll: true });
    finder.form = form;
    panel.drawFrame(view);
    if (form) finder.open();
  }

  function leave(request, event, note) {
    showFinder(undefined);
    const isLost = () => draft?.isEdited && request.do !== "add";
    kernel.inTurn(() => (isLost() ? refuse(REFUSALS.edited) : send(request, event, note)));
  }

  function input(action, event) {
    const { tab, choice } = action;
    if (tab in FORMS) return showFinder(tab);
    if (tab)
      return finder.form && tab === view.tab ? showFinder() : leave({ do: "switch", tab }, event);
    if (action.do === "undo") return kernel.inTurn(() => undo(event));
    if (kernel.isBusy) return refuse(REFUSALS.busy);
    if (view.isDone) return panel.say("note", "There is no question to answer.");
    const marks = refused && asMarks(refused);
    withdraw();
    switch (action.do) {
      case "pick":
        return move(() => draft.pick(choice));
      case "label":
        return give(draft.labelled(choice), event);
      case "clear":
        return give(draft.labelled(null), event);
      case "agree":
        return give(asMarks(view.opinions[choice].marks), event);
      case "save":
        return save(draft.answer, event);
      case "skip":
        return answer(action, event);
      case "overrule":
        return marks
          ? save(marks, event, true)
          : panel.say("note", "There is no rule to overrule.");
    }
  }

  function onKey(event) {
    const names = keyNames(event);
    const [name] = names;
    if (!name) return;
    event.stopPropagation();
    if (name === "Escape") return finder.form ? showFinder() : root.closest(".jp-Cell")?.focus();
    const isPressing = event.target.matches("button") && ["Enter", "Space"].includes(name);
    if ((isPressing && !event.repeat) || (finder.form && finder.onKey(event))) return;
    event.preventDefault();
    if (name in MOVES && !finder.form) {
      const step = () => MOVES[name](draft, event.shiftKey, panel.text.dir === "rtl");
      return kernel.inTurn(() => move(step));
    }
    const action = names.map((own) => actionOf(own, view)).find(Boolean);
    if (!action || finder.form) return panel.say("note", `${name} does nothing here.`);
    if (event.repeat) return panel.say("note", "A key that is held down counts once.");
    input(action, event);
  }

  // A click selects the span around a word, a double click the word, and a tag its own span.
  function onPress(event) {
    dragStart = undefined;
    if (event.target.closest("input, select")) return;
    // The focus stays on the root, so that Enter saves, and does not click the last button again.
    if (event.target.closest("button, .alcore-text")) event.preventDefault();
    root.focus({ preventScroll: true });
    const node = event.target.closest(".alcore-passage :is(.alcore-word, .alcore-mark)");
    if (!node || event.button) return;
    if (kernel.isBusy) return refuse(REFUSALS.busy);
    const { position, start, end } = node.dataset;
    if (start) return move(() => draft.select(Number(start), Number(end)));
    const isExact = event.shiftKey || event.detail > 1;
    move(() => (isExact ? draft.moveTo(+position, event.shiftKey) : draft.selectAround(+position)));
    dragStart = event.shiftKey ? draft.anchor : Number(position);
  }

  function onHover({ target, buttons }) {
    if (buttons !== 1 || dragStart === undefined || !target.matches(".alcore-word")) return;
    draft.moveTo(dragStart, false);
    move(() => draft.moveTo(Number(target.dataset.position), true));
  }

  function drawQuestion() {
    const old = view;
    view = model.get("question");
    const hadFocus = root.contains(document.activeElement);
    const isNew = view.serial !== old.serial;
    if (isNew && isUnsaved()) refuse(...lossOf(old, "it was skipped, or changed"));
    if (isNew) {
      draft = view.isDone ? undefined : new Draft(view);
      shownAt = performance.now();
      dragStart = undefined;
      withdraw();
    } else if (draft) draft.view = view;
    // A reply that changes nothing must not replace a button between its press and its release.
    if (isNew || `${view.names}` !== `${old.names}`) panel.drawQuestion(view, draft);
    if (hadFocus && !root.contains(document.activeElement)) root.focus({ preventScroll: true });
    if (hadFocus && isNew && draft && !finder.form) panel.reveal(draft);
    root.dataset.serial = view.serial;
    kernel.receive(view.reply);
  }

  const onUnload = (event) => isUnsaved() && event.preventDefault();
  function drawProgress() {
    const progress = model.get("progress");
    panel.drawProgress(progress);
    if (finder.form === "errors" && !progress.busy) finder.open(); // those of the new score
  }

  root.addEventListener("keydown", onKey);
  root.addEventListener("mousedown", onPress);
  root.addEventListener("mouseover", onHover);
  root.addEventListener("focusin", (event) => root.contains(event.relatedTarget) || kernel.look());
  el.append(root);
  model.on("change:question", drawQuestion);
  model.on("change:progress", drawProgress);
  drawQuestion();
  drawProgress();
  // A cell that is run again takes its widget away, so the next one tells of what that loses.
  if (window.alcoreLoss) refuse(...window.alcoreLoss);
  delete window.alcoreLoss;
  window.addEventListener("beforeunload", onUnload);
  return () => {
    if (isUnsaved()) window.alcoreLoss = lossOf(view, "that widget was closed");
    window.removeEventListener("beforeunload", onUnload);
    model.off("change:question", drawQuestion);
    model.off("change:progress", drawProgress);
  };
}

export default { render };
