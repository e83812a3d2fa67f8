// The line charts, drawn by uPlot.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const charts = new Map();

function axis(format, more) {
  return {
    stroke: () => colour("muted"),
    font: `12px ${getComputedStyle(document.body).fontFamily}`,
    grid: { stroke: () => colour("line"), width: 1 },
    ticks: { show: false },
    ...(format && { values: (_, ticks) => ticks.map(format) }),
    ...more,
  };
}

// With no cursor on the chart, the legend names the lines and shows no values.
const legendValue = (format) => (_, value, series, index) => (index == null ? "" : format(value));
const across = (label, format) => ({ label, value: legendValue(format) });

function line(label, name, format, more) {
  const points = { show: (plot, series) => plot.data[series].filter((y) => y != null).length < 3 };
  return { label, stroke: () => colour(name), width: 2, value: legendValue(format), points, ...more };
}

function plot(id, data, options, whyEmpty) {
  const holder = byId(id);
  if (!data[1].some((value) => value != null)) {
    charts.get(id)?.destroy();
    charts.delete(id);
    holder.replaceChildren(nothing(whyEmpty));
  } else if (charts.has(id)) {
    charts.get(id).setData(data);
  } else {
    holder.replaceChildren();
    const cursor = { y: false, drag: { x: false } };
    charts.set(id, new uPlot({ ...chartSize(holder), padding: [10, 18, 0, 0], cursor, ...options }, data, holder));
  }
}

const LEGEND_HEIGHT = 30;
const chartSize = (holder) => ({ width: holder.clientWidth, height: holder.clientHeight - LEGEND_HEIGHT });
const resizeCharts = () => charts.forEach((chart, id) => chart.setSize(chartSize(byId(id))));

const unitRange = { range: [0, 1] };
const rateAxis = () => axis(roundPercent, { size: 52 });
const WHOLE_STEPS = Array.from({ length: 15 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
let driftMarks = [];

function drawDriftMarks({ ctx, bbox, valToPos }) {
  const unit = uPlot.pxRatio;
  ctx.save();
  ctx.fillStyle = colour("bad");
  for (const labelled of driftMarks) {
    const x = Math.max(valToPos(labelled, "x", true), bbox.left);
    // Many lines would hide the curves, so they fade as they multiply.
    ctx.globalAlpha = Math.min(0.6, 2 / driftMarks.length);
    ctx.fillRect(x - unit / 2, bbox.top, unit, bbox.height);
    ctx.globalAlpha = 1;
    ctx.fill(new Path2D(`M${x} ${bbox.top} l${-4 * unit} ${-7 * unit} h${8 * unit} z`));
  }
  ctx.restore();
}

function plotAccuracy(history) {
  driftMarks = history.alarms;
  const range = (_, low, high) => {
    const margin = Math.max((high - low) / 20, 0.005);
    return [Math.max(low - margin, 0), Math.min(high + margin, 1)];
  };
  // The model comes last, so that it is drawn on top.
  plot("accuracy", [history.labelled, history.majority_accuracy, history.no_change_accuracy, history.accuracy], {
    scales: { x: { time: false }, y: { range } },
    axes: [axis(compact, { size: 30, space: 80, incrs: WHOLE_STEPS }), rateAxis()],
    series: [
      across("Labelled event", whole),
      line("Majority class", "majority", percent, { width: 1.25 }),
      line("Previous label", "previous", percent, { width: 1.25 }),
      line("Model", "model", percent),
    ],
    hooks: { drawAxes: [drawDriftMarks] },
  }, NO_LABELS);
}

function drawDiagonal({ ctx, bbox }) {
  ctx.save();
  ctx.strokeStyle = colour("majority");
  ctx.lineWidth = uPlot.pxRatio;
  ctx.setLineDash([4 * uPlot.pxRatio]);
  ctx.stroke(new Path2D(`M${bbox.left} ${bbox.top + bbox.height} l${bbox.width} ${-bbox.height}`));
  ctx.restore();
}

function plotCalibration(bins) {
  const observed = (chart, rate, _, index) =>
    index == null ? "" : `${percent(rate)} of ${compact(chart.data[2][index])}`;
  plot("calibration", ["predicted", "observed", "count"].map((key) => bins.map((bin) => bin[key])), {
    scales: { x: { time: false, ...unitRange }, y: unitRange },
    axes: [axis(roundPercent, { size: 30 }), rateAxis()],
    series: [
      across("Said", percent),
      line("Came true", "model", percent, { value: observed, points: { show: true, size: 7 } }),
    ],
    hooks: { drawAxes: [drawDiagonal] },
  }, NO_LABELS);
}

function plotThresholds(steps) {
  plot("thresholds", ["threshold", "recall", "precision"].map((key) => steps.map((step) => step[key])), {
    scales: { x: { time: false, ...unitRange }, y: unitRange },
    axes: [axis(null, { size: 30 }), rateAxis()],
    series: [across("Threshold", String), line("Recall", "previous", percent), line("Precision", "model", percent)],
  }, "No positive events in this span");
}

function plotTimeline(id, timeline, column, label) {
  const clock = (chart, ticks, _, space, step) => {
    const span = chart.scales.x.max - chart.scales.x.min;
    const pattern = span > 5 * 86400 ? "{MMM} {D}" : span > 43200 ? "{MMM} {D} {HH}:{mm}" : "{HH}:{mm}:{ss}";
    return ticks.map((seconds) => uPlot.fmtDate(step < 1 ? "{HH}:{mm}:{ss}.{fff}" : pattern)(new Date(1000 * seconds)));
  };
  plot(id, [0, column].map((index) => timeline.map((point) => point[index])), {
    scales: { y: { range: (_, low, high) => [0, Math.max(1.1 * high, 5)] } },
    axes: [axis(null, { size: 30, space: 110, values: clock }), axis(compact, { size: 52, incrs: WHOLE_STEPS })],
    series: [across("Time", moment), line(label, "model", whole, { fill: () => `${colour("model")}18` })],
  }, "Not measured yet");
}
