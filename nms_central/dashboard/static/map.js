// The map: sector wedges over a layer of reports, on a canvas, so that 10,000 cells stay quick.

import { get } from "./api.js";
import { fill, h, isClear, number, withMargin } from "./ui.js";

const SIGNAL = ["#1b1540", "#33478c", "#1f8a8d", "#5cc863", "#f5e626"];
const SIGNED = ["#ff7b72", "#66758a", "#3ddc97"];
const WARM = ["#35506e", "#4cc2ff", "#f5e626"];
export const LAYERS = {
  sinr: { name: "SINR", unit: "dB", range: [-5, 20], apart: 5 },
  rsrp: { name: "RSRP", unit: "dBm", range: [-120, -70], apart: 8 },
  server: { name: "Best server" },
  traffic: { name: "Traffic", unit: "reports", apart: 5 },
};
// A gain within its margin is drawn as none.
const clearGains = ({ change_pct: gains, margin_pct: margins }) =>
  gains.map((value, cell) => (value == null || isClear(value, margins[cell]) ? value : 0));
export const COLOURINGS = {
  change_pct: { name: "Gain in user KPI", unit: "%", range: [-50, 50], colours: SIGNED },
  user_kpi_kbps: { name: "User KPI", unit: "kbit/s", colours: SIGNED },
  users: { name: "Users", unit: "", colours: WARM },
  tilt_deg: { name: "Tilt", unit: "°", colours: WARM },
  power_dbm: { name: "Power", unit: "dBm", colours: WARM },
};

function scale(colours, [low, high]) {
  const stops = colours.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  const shades = Array.from({ length: 65 }, (_, step) => {
    const at = Math.min((step / 64) * (stops.length - 1), stops.length - 1.001), left = Math.floor(at);
    return `rgb(${stops[left].map((part, i) => Math.round(part + (stops[left + 1][i] - part) * (at - left)))})`;
  });
  const of = (value) => shades[Math.round(64 * Math.max(0, Math.min(1, (value - low) / (high - low || 1))))];
  return { of, colours, low, high };
}

function usualRange(values) {
  const sorted = Float64Array.from(values.filter((value) => value != null)).sort();
  return [0.02, 0.98].map((share) => sorted[Math.floor(share * sorted.length)] ?? 0);
}

const hue = (cell) => `hsl(${(cell * 137.5) % 360} 55% 55%)`;

export class NetworkMap {
  options = { layer: "sinr", when: "now", colouring: "change_pct" };
  #cells; #layer; #picture; #view; #scales = {};

  constructor(height) {
    this.canvas = h("canvas", { role: "img", ariaLabel: "Map of the network" });
    this.tip = h("div.tip", { hidden: true });
    this.legend = h("div.legend");
    this.frame = h("div.map", { style: `--height: ${height}` }, this.canvas, this.tip);
    this.element = h("div", {}, this.frame, this.legend);
    new ResizeObserver(() => this.#draw()).observe(this.frame);
    this.#listen();
  }

  async refresh() {
    const { layer, when } = this.options;
    const wanted = layer && get(`/map/layers/${layer}`, { when: layer === "server" && when === "change" ? "now" : when });
    this.#cells = await get("/map/cells");
    this.#draw();
    this.#layer = await wanted;
    this.#paint(layer, when);
    this.#draw();
  }

  fit() {
    this.#view = undefined;
    this.#draw();
  }

  // One pixel for each square of the layer.
  #paint(kind, when) {
    this.#picture = this.#scales.layer = undefined;
    if (!this.#layer?.values?.length) return;
    const { values } = this.#layer, { range, apart, name, unit } = LAYERS[kind];
    const shade = when === "change" ? scale(["#e0554d", "#1a2330", "#2fbf83"], [-apart, apart])
      : scale(SIGNAL, range ?? [0, usualRange(values.flat())[1]]);
    if (kind !== "server") this.#scales.layer = { ...shade, name: when === "change" ? `Change in ${name}` : name, unit };
    this.#picture = h("canvas", { width: values[0].length, height: values.length });
    const pen = this.#picture.getContext("2d");
    values.forEach((row, y) => row.forEach((value, x) => {
      if (value == null) return;
      pen.fillStyle = kind === "server" ? hue(value) : shade.of(value);
      pen.fillRect(x, values.length - 1 - y, 1, 1);
    }));
  }

  #fitted(width, height) {
    const span = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
    const [[west, east], [south, north]] = [span(this.#cells.x_m), span(this.#cells.y_m)];
    const sites = new Set(this.#cells.site_id).size;
    const spacing = Math.max(east - west, north - south) / Math.max(Math.sqrt(sites) - 0.6, 1) || 500;
    const zoom = Math.min(width / (east - west + 1.4 * spacing), height / (north - south + 1.4 * spacing));
    return { x: (west + east) / 2, y: (south + north) / 2, zoom, spacing };
  }

  #place(x_m, y_m) {
    const { x, y, zoom } = this.#view;
    return [this.frame.clientWidth / 2 + (x_m - x) * zoom, this.frame.clientHeight / 2 - (y_m - y) * zoom];
  }

  // Each cell's wedge on the screen. Higher carriers are drawn shorter, on top.
  #wedges() {
    const cells = this.#cells, carriers = [...new Set(cells.frequency_mhz)].sort((a, b) => a - b);
    const longest = Math.max(3, Math.min(44, 0.3 * this.#view.spacing * this.#view.zoom));
    const [left, top] = this.#place(0, 0), { zoom } = this.#view;
    return cells.cell_id.map((_, cell) => ({
      cell, x: left + cells.x_m[cell] * zoom, y: top - cells.y_m[cell] * zoom,
      radius: longest * (1 - (0.7 * carriers.indexOf(cells.frequency_mhz[cell])) / carriers.length),
      facing: ((cells.azimuth_deg[cell] - 90) * Math.PI) / 180, half: (cells.h_beamwidth_deg[cell] * Math.PI) / 360,
    })).sort((one, other) => other.radius - one.radius);
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.frame, cells = this.#cells;
    if (!cells || !width) return;
    this.#view ??= this.#fitted(width, height);
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    if (this.#picture) {
      const { x_m, y_m } = this.#layer, step = x_m[1] - x_m[0], size = step * this.#view.zoom;
      pen.globalAlpha = 0.62;
      pen.imageSmoothingEnabled = this.options.layer !== "server";
      pen.drawImage(this.#picture, ...this.#place(x_m[0] - step / 2, y_m.at(-1) + step / 2), size * x_m.length, size * y_m.length);
      pen.globalAlpha = 1;
    }
    const colouring = COLOURINGS[this.options.colouring];
    const values = this.options.colouring === "change_pct" ? clearGains(cells) : cells[this.options.colouring];
    const shade = scale(colouring.colours, colouring.range ?? usualRange(values));
    this.#scales.cells = { ...shade, ...colouring, name: colouring.name };
    this.wedges = this.#wedges().filter(({ x, y }) => x > -50 && y > -50 && x < width + 50 && y < height + 50);
    for (const { cell, x, y, radius, facing, half } of this.wedges) {
      pen.beginPath();
      pen.moveTo(x, y);
      pen.arc(x, y, radius, facing - half, facing + half);
      pen.closePath();
      const own = this.options.layer === "server" ? hue(cell) : values[cell] == null ? "#283648" : shade.of(values[cell]);
      pen.fillStyle = cells.on_air[cell] ? own : "#000";
      pen.strokeStyle = !cells.on_air[cell] ? "#ff7b72" : cells.locked[cell] ? "#f5c04e" : "#e6edf5";
      pen.fill();
      if (radius > 9 || !cells.on_air[cell]) pen.stroke();
    }
    this.#label(pen, width, height);
    this.frame.dataset.drawn = this.wedges.length;
  }

  #label(pen, width, height) {
    Object.assign(pen, { fillStyle: "#e6edf5", strokeStyle: "#090e14", lineWidth: 3, font: "600 11px system-ui, sans-serif", textAlign: "center" });
    const write = (text, x, y) => { pen.strokeText(text, x, y); pen.fillText(text, x, y, 110); };
    if (this.#view.spacing * this.#view.zoom > 70) {
      const sites = new Map(this.wedges.map((wedge) => [this.#cells.site_id[wedge.cell], wedge]));
      for (const [name, { x, y }] of sites) write(name.slice(0, 16), x, y + 0.6 * this.wedges[0].radius + 16);
    }
    const length_m = 10 ** Math.floor(Math.log10(150 / this.#view.zoom)), length = length_m * this.#view.zoom;
    pen.fillRect(width - 24 - length, height - 16, length, 2);
    write(length_m < 1000 ? `${length_m} m` : `${length_m / 1000} km`, width - 24 - length / 2, height - 22);
    const scales = this.options.layer === "server" ? [] : Object.values(this.#scales).filter(Boolean);
    this.legend.hidden = !scales.length;
    fill(this.legend, scales.map(({ name, unit, low, high, colours }) => h("div", {}, number(low),
      h("i", { style: `background: linear-gradient(90deg, ${colours})` }), `${number(high)} ${unit}`, h("span.dim", {}, name))));
  }

  #at({ offsetX, offsetY }) {
    return this.wedges?.findLast(({ x, y, radius, facing, half }) => Math.hypot(offsetX - x, offsetY - y) <= radius
      && Math.cos(Math.atan2(offsetY - y, offsetX - x) - facing) >= Math.cos(Math.min(half, Math.PI)))?.cell;
  }

  #listen() {
    const { canvas, tip } = this;
    let dragged = 0;
    canvas.onpointerdown = () => { dragged = 0; };
    canvas.onpointerleave = () => { tip.hidden = true; };
    canvas.onpointermove = (event) => {
      if (event.buttons && this.#view) {
        dragged += Math.hypot(event.movementX, event.movementY);
        this.#view.x -= event.movementX / this.#view.zoom;
        this.#view.y += event.movementY / this.#view.zoom;
        this.#draw();
      }
      const cell = this.#at(event), cells = this.#cells;
      canvas.style.cursor = cell == null ? "" : "pointer";
      if ((tip.hidden = cell == null)) return;
      tip.textContent = [
        cells.cell_id[cell] + (cells.on_air[cell] ? "" : " (off air)") + (cells.locked[cell] ? " (locked)" : ""),
        `${cells.tilt_deg[cell]}°, ${cells.power_dbm[cell]} dBm, ${number(cells.users[cell])} users`,
        `${number(cells.user_kpi_kbps[cell])} kbit/s (${withMargin(cells.change_pct[cell], cells.margin_pct[cell])})`].join("\n");
      tip.style.left = `${Math.min(event.offsetX + 14, canvas.clientWidth - tip.offsetWidth)}px`;
      tip.style.top = `${Math.min(event.offsetY + 14, canvas.clientHeight - tip.offsetHeight)}px`;
    };
    canvas.onclick = (event) => {
      const cell = this.#at(event);
      if (dragged < 5 && cell != null) location.hash = `#/cell/${encodeURIComponent(this.#cells.cell_id[cell])}`;
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const view = this.#view, factor = Math.exp(-event.deltaY / 400);
      if (!view) return;
      view.x += ((event.offsetX - canvas.clientWidth / 2) / view.zoom) * (1 - 1 / factor);
      view.y -= ((event.offsetY - canvas.clientHeight / 2) / view.zoom) * (1 - 1 / factor);
      view.zoom *= factor;
      this.#draw();
    };
  }
}
