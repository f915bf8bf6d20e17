// Which key was meant, whatever Caps Lock and the keyboard's layout say.

const PLACES = { Period: ".", Slash: "/", Minus: "-" };
const BROWSERS_OWN = /^(Tab|F\d+|Shift|Control|Alt|AltGraph|Meta|\w+Lock|Page\w+)$/;

// The names to try, in order. There are none for a key that belongs to the browser.
export function keyNames(event) {
  const { key, code, shiftKey } = event;
  const isShortcut = event.altKey || event.ctrlKey || event.metaKey;
  if ((isShortcut && !event.getModifierState("AltGraph")) || BROWSERS_OWN.test(key)) return [];
  if (key === " ") return ["Space"];
  if (key === "Enter" && shiftKey) return ["Shift+Enter"]; // the habit of running a cell
  if (/^\w{2,}$/.test(key) && !["Dead", "Process", "Unidentified"].includes(key)) return [key];
  const isLatin = /^[!-~]$/.test(key);
  const place = PLACES[code] ?? code.match(/^(?:Key|Digit)(.)$/)?.[1];
  const name = (isLatin ? key : (place ?? key)).toLowerCase();
  // Shift may still be down from selecting. A French keyboard has its digits behind it.
  const placed = /^(Digit|Minus)/.test(code) ? [place] : [];
  return [...(shiftKey ? [name.toUpperCase()] : []), name, ...placed];
}
