// Numbers as text, and the one way that elements are made: strings only ever become text nodes.

const UNKNOWN = "–";
const orUnknown = (format) => (value) => (value == null ? UNKNOWN : format(value));
// Rounded as Python does, to agree with the verdict: from the exact value, and a tie to even.
const hundredths = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingMode: "halfEven" });
const percent = orUnknown((rate) => `${hundredths.format((100 * rate).toFixed(20))}%`);
const roundPercent = orUnknown((rate) => `${+(100 * rate).toFixed(2)}%`);
const decimal = orUnknown((value) => value.toFixed(3));
const whole = orUnknown((value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 }));
const compact = orUnknown((value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 }));
const bytes = (count) => (count >= 1e6 ? `${(count / 1e6).toFixed(1)} MB` : `${Math.round(count / 1e3)} kB`);
const moment = orUnknown((seconds) => new Date(1000 * seconds).toLocaleString());

function duration(seconds) {
  const units = [["days", 86400], ["h", 3600], ["min", 60]];
  const [unit, length] = units.find(([, length]) => seconds >= 2 * length) ?? ["s", 1];
  return `${Math.max(Math.round(seconds / length), 0)} ${unit}`;
}

// Control characters would be invisible, or would reorder the text around them.
const printable = (text) => text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (char) =>
  char < " " ? JSON.stringify(char).slice(1, -1) : `\\u${char.codePointAt(0).toString(16).padStart(4, "0")}`);

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const named = (name) => element("bdi", { className: "name", title: printable(name) }, printable(name));
const nothing = (why) => element("p", { className: "nothing" }, why);
const NO_LABELS = "No labelled events yet";
