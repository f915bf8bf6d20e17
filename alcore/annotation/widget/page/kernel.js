// One request to the kernel at a time. It waits for its reply however long that takes.

const PATIENCE = 700; // milliseconds before the wait is shown
const BUSY = "this waits for the kernel. If that was restarted";

export class Kernel {
  #request;
  #inputs = [];
  #timer;

  // `onWait(isBusy, text)` hears when a wait begins, grows long, and ends.
  constructor(model, onWait) {
    this.model = model;
    this.onWait = onWait;
  }

  get isBusy() {
    return this.#request !== undefined;
  }

  // `onReply(reply)` is called once the screen that comes with the reply is drawn.
  send(request, onReply) {
    const id = `${Math.random()}`;
    const what = ["save", "skip"].includes(request.do) ? "Not saved" : "Not done";
    const again = "run the notebook's cells again";
    try {
      this.model.send({ ...request, id });
    } catch {
      return onReply({ error: `${what}: the kernel was restarted, so ${again}.` });
    }
    this.#request = { id, onReply };
    this.onWait(true, "");
    this.#timer = setTimeout(this.onWait, PATIENCE, true, `${what} yet: ${BUSY}, ${again}.`);
  }

  // Asks for what other cells have changed. Nothing waits for it, and nothing is lost without it.
  look() {
    try {
      this.model.send({ do: "look" });
    } catch {}
  }

  // Runs an input now, or after the reply that is on its way.
  inTurn(input) {
    if (this.isBusy) this.#inputs.push(input);
    else input();
  }

  receive(reply) {
    if (!this.isBusy || reply.id !== this.#request.id) return;
    const { onReply } = this.#request;
    this.#request = undefined;
    clearTimeout(this.#timer);
    this.onWait(false, "");
    // They counted on its success: an undo would take back the answer before it.
    const isCut = reply.error && this.#inputs.splice(0).length;
    onReply(isCut ? { ...reply, error: `${reply.error} The keys after it were not used.` } : reply);
    while (this.#inputs.length && !this.isBusy) this.#inputs.shift()();
  }
}
