// Charts. Plotly is large, so it is loaded when the first one is drawn.

import { h } from "./ui.js";

export const [BLUE, GREEN, AMBER, RED, DIM] = ["#4cc2ff", "#3ddc97", "#f5c04e", "#ff7b72", "#93a3b7"];
let loading;
const plotly = () => (loading ??= new Promise((onload, onerror) =>
  document.head.append(h("script", { src: "plotly.min.js", onload, onerror }))));

export const chart = (height = 240) => h("div.chart", { style: `--height: ${height}px` });

// Only our own words may go into labels: Plotly obeys markup in them.
export async function draw(element, traces, { x = {}, y = {}, y2, ...layout } = {}) {
  await plotly();
  if (!element.isConnected) return;
  const axis = ({ title, ...rest }) => ({
    gridcolor: "#202c3b", zeroline: false, automargin: true, nticks: 6, title: { text: title, standoff: 6 }, ...rest });
  await Plotly.react(element, traces, {
    paper_bgcolor: "#0000", plot_bgcolor: "#0000", colorway: [BLUE, GREEN, AMBER, RED],
    font: { color: DIM, size: 11, family: "system-ui, Helvetica, Arial, sans-serif" },
    margin: { l: 10, r: 10, t: 24, b: 10 }, uirevision: "kept", hovermode: "x unified",
    hoverlabel: { bgcolor: "#1e2a38" }, legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: axis(x), yaxis: axis(y),
    ...(y2 && { yaxis2: axis({ overlaying: "y", side: "right", showgrid: false, tickmode: "auto", ...y2 }) }), ...layout,
  }, { displayModeBar: false, responsive: true });
}

export function release(parent) {
  for (const element of parent.querySelectorAll(".js-plotly-plot")) Plotly.purge(element);
}

// Plotly shows times as they are written, so they are shifted into the browser's zone.
export const local = (time) => new Date(new Date(time) - new Date(time).getTimezoneOffset() * 6e4).toISOString().slice(0, -1);

// A line is broken where periods are missing.
function withGaps(points) {
  const steps = points.map((point, at) => (at ? new Date(point.time) - new Date(points[at - 1].time) : 0));
  const isGap = (at) => at > 1 && steps[at] > 4 * Math.max(steps[at - 1], steps[at + 1] ?? 0, 15 * 6e4);
  return points.flatMap((point, at) => (isGap(at) ? [{ time: point.time }, point] : [point]));
}

export function overTime(periods, key, name, more = {}) {
  const points = withGaps(periods);
  return {
    x: points.map((point) => local(point.time)), y: points.map((point) => point[key] ?? null), name,
    mode: points.length > 1 ? "lines" : "markers", line: { width: 2 }, yhoverformat: ",.1f", ...more };
}
