// Draws a status, and on a live page keeps fetching the next one.

const POLL_MILLISECONDS = 1500;
const PATIENCE_MILLISECONDS = 10000;
const live = document.body.dataset.mode === "live";
let latest = JSON.parse(byId("data").textContent);
let span = "whole";

function showState(text, tone = "") {
  Object.assign(byId("state"), { textContent: text, className: tone });
}

function showHeader({ run, verdict }) {
  document.title = `stream-nb: ${printable(run.source)}`;
  byId("subject").replaceChildren(`${printable(run.model)} on `, named(run.source));
  const state = run.state[0].toUpperCase() + run.state.slice(1);
  const tone = { running: "good", finished: "good", stopped: "" }[run.state] ?? "bad";
  showState(live && run.state === "running" ? "Live" : `${state} · ${moment(run.updated)}`, tone);
  byId("verdict").className = verdict.good == null ? "" : verdict.good ? "good" : "bad";
  byId("verdict").replaceChildren(...[verdict.text, ...run.notes].map((text) => element("p", {}, printable(text))));
}

function showScores(figures, positive) {
  const lead = (baseline) => {
    const points = 100 * (figures.accuracy - baseline);
    if (baseline == null) return "";
    return points ? `model ${Math.abs(points).toFixed(2)} points ${points > 0 ? "ahead" : "behind"}` : "model level";
  };
  byId("scores").replaceChildren(...definitions([
    ["Accuracy", percent(figures.accuracy), `of ${whole(figures.labelled)} labelled`],
    ["Majority class", percent(figures.majority_accuracy), lead(figures.majority_accuracy)],
    ["Previous label", percent(figures.no_change_accuracy), lead(figures.no_change_accuracy)],
    ["Kappa", decimal(figures.kappa), "0 is chance"],
    ["Log loss", decimal(figures.log_loss), "lower is better"],
    positive == null
      ? ["Macro F1", decimal(figures.macro_f1), "mean of the classes"]
      : ["ROC AUC", decimal(figures.roc_auc), `average precision ${decimal(figures.average_precision)}`],
  ]));
}

function showVitals({ figures, run }) {
  const left = run.seconds_left == null ? "" : `, ${duration(run.seconds_left)} left`;
  const waiting = run.waiting_labels > 0 || figures.events_expired > 0;
  byId("vitals").replaceChildren(...definitions([
    ["Events", whole(figures.events)],
    ["Rejected", whole(figures.rejected)],
    ["Waiting for a label", whole(run.waiting_labels)],
    waiting && ["Expired unlabelled", whole(figures.events_expired)],
    ["Drift alarms", whole(figures.drift_alarms)],
    ["Events a second", whole(run.events_per_second)],
    run.progress == null ? ["Lag", whole(run.lag)] : ["Read", `${Math.floor(100 * run.progress)}%${left}`],
    ["Checkpoint age", run.checkpoint_time == null ? "none written" : duration(run.updated - run.checkpoint_time)],
    ["Model size", bytes(run.model_bytes)],
  ].filter(Boolean)));
}

function showNotes(figures, { positive, latest_alarms }) {
  const { history, confusion, per_class, calibration_error } = figures;
  const stride = history.labelled.length > 2 ? history.labelled[1] - history.labelled[0] : null;
  const alarm = history.alarms.length ? latest_alarms.at(-1) : null;
  byId("accuracy-note").replaceChildren(
    stride ? `Each point covers ${whole(stride)} labelled events. ` : "By labelled event. ",
    alarm ? element("span", { className: "alarm" }, "▼ ") : "",
    alarm ? `Drift alarms; at the last, the error rose from ${(100 * alarm.error_before).toFixed(1)}% to ${(100 * alarm.error_after).toFixed(1)}%.` : "");
  const classes = Object.keys(per_class).length;
  byId("confusion-note").textContent = "Rows are true classes, columns predicted ones."
    + (classes > confusion.classes.length ? ` The ${confusion.classes.length} most frequent of ${whole(classes)}.` : "");
  byId("calibration-note").replaceChildren(
    "Probability of ", positive == null ? "the prediction" : named(positive), " against how often it came true.",
    calibration_error == null ? "" : ` The mean gap is ${(100 * calibration_error).toFixed(1)} points.`);
  byId("thresholds-note").replaceChildren("If events were called ", named(positive ?? ""), " from this probability up.");
}

function draw() {
  if (!latest) return showState("Starting");
  const { figures: all, run } = latest;
  const [figures, timeline] = span === "whole" ? [all, latest.timeline] : [all.recent, latest.recent_timeline];
  const classes = figures.confusion.classes.length;
  document.body.dataset.classes = all.positive != null ? "two" : classes > NUMBERED_MATRIX ? "many" : "some";
  byId("lag-card").hidden = timeline.every(([, , lag]) => lag == null);
  byId("recent").textContent = `Last ${whole(all.recent.labelled)}`;
  byId("spans").hidden = all.recent.labelled === all.labelled;
  showHeader(latest);
  showScores(figures, all.positive);
  showVitals(latest);
  showNotes(figures, all);
  byId("confusion").replaceChildren(figures.labelled ? confusionMatrix(figures.confusion) : nothing(NO_LABELS));
  byId("classes").replaceChildren(figures.labelled ? classTable(figures, all.positive) : nothing(NO_LABELS));
  byId("features").replaceChildren(run.informative_features.length ? featureBars(run.informative_features) : nothing("Nothing learned yet"));
  plotAccuracy(figures.history);
  plotCalibration(figures.calibration);
  plotThresholds(figures.thresholds);
  plotTimeline("throughput", timeline, 1, "Events a second");
  plotTimeline("lag", timeline, 2, "Records");
  resizeCharts();
}

async function poll() {
  try {
    const ask = (path) => fetch(path, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    const [answer, health] = await Promise.all([ask("status.json"), ask("healthz")]);
    latest = await answer.json();
    draw();
    if (!health.ok) showState("Stuck", "bad");
  } catch {
    showState(latest ? `Not connected · as of ${moment(latest.run.updated)}` : "Not connected", "bad");
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

for (const button of byId("spans").children) {
  button.addEventListener("click", () => {
    span = button.id;
    for (const other of byId("spans").children) other.ariaPressed = other === button;
    draw();
  });
}
addEventListener("resize", resizeCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
draw();
if (live) setTimeout(poll, POLL_MILLISECONDS);
