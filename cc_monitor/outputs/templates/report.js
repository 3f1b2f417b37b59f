const COLOURS = { semantic: "#d55e00", covariate: "#0072b2" };
const OPTIONS = { responsive: true, displaylogo: false, displayModeBar: false };
const timeline = document.getElementById("timeline");

const line = (name, y, yaxis, color) => ({
  name, x: data.time, y, yaxis, customdata: data.frame, mode: data.time.length > 1 ? "lines" : "markers",
  line: { color, width: 1.5 }, hovertemplate: "%{y:.3f} at frame %{customdata}",
});
const rule = (y, index) => ({
  type: "line", xref: "paper", x0: 0, x1: 1, yref: ["y", "y2", "y3"][index], y0: y, y1: y,
  line: { dash: "dash", width: 1, color: "#555" },
});
// One path for each kind: thousands of shapes would be slow to draw.
const spans = (kind, yref) => ({
  type: "path", yref, layer: "below", fillcolor: COLOURS[kind], opacity: 0.18, line: { width: 1, color: COLOURS[kind] },
  path: data.events.filter((event) => event.kind === kind)
    .map((event) => `M${event.start},0L${event.end},0L${event.end},1L${event.start},1Z`).join(""),
});

Plotly.newPlot(timeline, [
  line("unknown object", data.object, "y", COLOURS.semantic),
  line("co-variate score", data.score, "y2", COLOURS.covariate),
  ...Object.entries(data.conditions).map(([name, y]) => line(name, y, "y3")),
  { name: "not scored", x: data.unscored, y: data.unscored.map(() => 1), mode: "markers", marker: { symbol: "x", color: "#000" } },
], {
  margin: { t: 10, r: 10 }, hovermode: "x unified", showlegend: true, legend: { orientation: "h", y: -0.14 },
  colorway: ["#000", "#000", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f", "#000", "#b8a500"],
  xaxis: { title: { text: "seconds" }, anchor: "y3" },
  yaxis: { title: { text: "object" }, domain: [0.68, 1], range: [-0.03, 1.05], fixedrange: true },
  yaxis2: { title: { text: "co-variate" }, domain: [0.3, 0.63], fixedrange: true },
  yaxis3: { title: { text: "conditions" }, domain: [0, 0.25], range: [-0.03, 1.05], fixedrange: true },
  shapes: [...data.thresholds.map(rule), spans("semantic", "y domain"), spans("covariate", "y2 domain")]
    .filter((shape) => shape.path !== ""),
}, OPTIONS);

timeline.on("plotly_click", ({ points: [{ x }] }) => {
  const event = data.events.find(({ start, end }) => start <= x && x <= end);
  if (event) location.hash = `event-${event.id}`;
});
for (const link of document.querySelectorAll("a[data-start]")) {
  link.onclick = () => Plotly.relayout(timeline, { "xaxis.range": [link.dataset.start - 2, +link.dataset.end + 2] });
}

const frames = (name, flagged, color, symbol) => {
  const [x, y, text] = ["map_x", "map_y", "frame"]
    .map((column) => data.drive[column].filter((_, row) => data.drive.flagged[row] === flagged));
  return { name, x, y, text, mode: "markers", marker: { color, symbol, size: 6 }, hovertemplate: "frame %{text}" };
};
Plotly.newPlot("map", [
  { name: "ordinary data", x: data.fitted.map(([x]) => x), y: data.fitted.map(([, y]) => y), mode: "markers", marker: { color: "#b9c3cc", size: 5 }, hoverinfo: "skip" },
  frames("this drive", 0, COLOURS.covariate, "circle"),
  frames("this drive, flagged", 1, COLOURS.semantic, "diamond"),
], { margin: { t: 10, r: 10 }, legend: { orientation: "h" }, xaxis: { zeroline: false }, yaxis: { zeroline: false } }, OPTIONS);
