// The lines about progress and the model.
import { described, make } from "./dom.js";

export function statusLines(view) {
  if (view.counts === undefined) return [];
  const bar = described(make("progress", ""), {
    "aria-label": "Share labelled",
    value: view.share,
  });
  return [
    make("div", "alcore-measure", view.measure),
    make("div", "", bar, `${view.counts}; saved in ${view.log}`, view.busy ? "; retraining" : ""),
    make("div", "", view.advice),
  ];
}
