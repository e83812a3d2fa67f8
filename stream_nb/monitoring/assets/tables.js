// The parts of the page that are lists and tables.

const ROOMY_MATRIX = 4;
const NUMBERED_MATRIX = 14;
const MOST_FEATURES = 10;

const row = (...cells) => element("tr", {}, ...cells);
const header = (scope, ...content) => element("th", { scope }, ...content);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function definitions(entries) {
  return entries.map(([term, value, remark]) => element("div", {},
    element("dt", {}, term), element("dd", {}, value), ...(remark ? [element("dd", { className: "remark" }, remark)] : [])));
}

function matrixCell(count, total, actual, predicted, numbered) {
  const share = total ? count / total : 0;
  // The root makes a rare confusion visible beside a full diagonal.
  const strength = Math.round(100 * Math.sqrt(share));
  const hue = actual === predicted ? "model" : "bad";
  const answer = predicted == null ? "no class shown here" : printable(predicted);
  const cell = element("td", {
    title: `${printable(actual)} predicted as ${answer}: ${whole(count)} (${percent(share)})`,
    className: strength > 65 ? "strong" : "",
  }, numbered && count ? numbered(count) : "");
  if (count) cell.style.background = `color-mix(in srgb, var(--${hue}) ${Math.max(strength, 6)}%, var(--card))`;
  return cell;
}

function confusionMatrix({ classes, counts, no_prediction, other_classes }) {
  const size = classes.length <= ROOMY_MATRIX ? "roomy" : classes.length <= NUMBERED_MATRIX ? "numbered" : "dense";
  const brief = (count) => count.toLocaleString("en", { notation: "compact" });
  const numbered = { roomy: classes.length > 2 ? compact : whole, numbered: brief }[size];
  const others = other_classes.some(Boolean);
  // By name, so that rows keep their places while the counts change.
  const order = [...classes.keys()].sort((i, j) => classes[i].localeCompare(classes[j], "en", { numeric: true }));
  const columns = [...order.map((i) => classes[i]), ...(others ? [null] : [])];
  const rows = order.map((i) => {
    const actual = classes[i];
    const cells = [...order.map((j) => counts[i][j]), ...(others ? [other_classes[i]] : [])];
    const total = sum(cells) + no_prediction[i];
    return row(header("row", named(actual)), ...cells.map((count, j) => matrixCell(count, total, actual, columns[j], numbered)));
  });
  const longest = Math.max(...classes.map((name) => name.length));
  const upright = size === "roomy" || longest <= (size === "dense" ? 2 : 4);
  const table = element("table", { className: `matrix ${size} ${upright ? "" : "turned"}` },
    row(element("th", {}), ...columns.map((name) => header("col", name == null ? element("i", { className: "name" }, "others") : named(name)))),
    ...rows);
  table.style.setProperty("--longest", longest);
  return table;
}

function classTable({ per_class }, positive) {
  const classes = Object.entries(per_class).sort(([, a], [, b]) => b.support - a.support);
  return element("table", { className: "listing" },
    row(...["Class", "Events", "Precision", "Recall", "F1"].map((title) => header("col", title))),
    ...classes.map(([name, { support, precision, recall, f1 }]) => row(
      header("row", named(name), name === positive ? element("small", {}, "positive") : ""),
      ...[whole(support), percent(precision), percent(recall), decimal(f1)].map((text) => element("td", {}, text)))));
}

function featureBars(features) {
  const most = features[0][1] || 1;
  return element("table", { className: "bars" }, ...features.slice(0, MOST_FEATURES).map(([name, score]) => {
    const bar = element("div", {});
    bar.style.width = `${Math.max((100 * score) / most, 0)}%`;
    return row(header("row", named(name)), element("td", {}, bar), element("td", {}, decimal(score)));
  }));
}
