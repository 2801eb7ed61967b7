// One cell: its history with the changes marked, its beam from the side, and its controls.

import { get, post, send } from "../api.js";
import { AMBER, BLUE, DIM, GREEN, chart, draw, local, overTime } from "../charts.js";
import { bar, button, card, cellLink, confirmed, exporter, field, fill, h, input, list, number, tile, withMargin } from "../ui.js";
import { flags, release } from "./cells.js";
import { COLUMNS, decided } from "./changes.js";

function beam(cell) {
  const { height_m: height, v_beamwidth_deg: width } = cell;
  const [now, before] = [cell.tilt_deg, cell.baseline_tilt_deg].map((tilt) => tilt + cell.mech_tilt_deg);
  const slope = (down) => Math.tan((Math.min(down, 85) * Math.PI) / 180);
  const far = (1.25 * height) / slope(Math.max(Math.min(now, before) - width / 2, 2));
  const end = (down) => (slope(down) * far > height ? [height / slope(down), 0] : [far, height - slope(down) * far]);
  const line = (points, more) => ({ x: points.map(([x]) => x), y: points.map(([, y]) => y), mode: "lines", hoverinfo: "skip", ...more });
  const [upper, top] = [end(now - width / 2), [0, height]];
  return [
    line([top, upper, [upper[0], 0], end(now + width / 2), top], { name: "Half power", fill: "toself", fillcolor: "#4cc2ff2a", line: { width: 0 } }),
    line([top, end(now)], { name: "Now", line: { color: BLUE } }),
    line([top, end(before)], { name: "Baseline", line: { color: DIM, dash: "dash" } }),
    line([[0, 0], top], { showlegend: false, line: { color: "#e6edf5", width: 4 } }),
  ];
}

export function cell(_, id) {
  const path = `/cells/${encodeURIComponent(id)}`;
  const [title, figures, history, settings, side] = [h("div"), h("div"), chart(), chart(), chart(200)];
  const [tilt, power] = [0, 0].map(() => input({ type: "number", step: "any" }));
  let known;
  const wish = () => ({ cell_id: id, tilt_deg: tilt.value ? +tilt.value : null, power_dbm: power.value ? +power.value : null });
  const lock = button("Lock", () => send("PATCH", path, { locked: !known.locked }));
  const releaser = button("Release", () => release([id]));
  const controls = h("div.writes", {}, bar(field("New tilt, °", tilt), field("New power, dBm", power),
    button("Change", () => confirmed(`Change ${id}? It goes out in the next change window.`, "Change",
      (reason) => post("/changes", { changes: [wish()], reason }).then(decided("Queued"))), "primary")),
  bar(lock, releaser, button("Back to the baseline", () => confirmed(`Put ${id} back to its baseline, and hold it there until released?`, "Go back",
    (reason) => post("/baselines/current/restore", { cell_ids: [id], reason }).then(decided("Queued"))))));
  const { time, state, by, reason, effect, undo } = COLUMNS, about = h("div");
  const rows = list("/changes", [time, COLUMNS.tilt, COLUMNS.power, state, by, reason, effect, undo],
    { query: () => ({ cell_id: id }), limit: 10, empty: "It has not been changed." });
  const cards = [
    card(12, "", title, figures), card(6, "Throughput, with changes marked", history), card(6, "Settings, as read back", settings),
    card(7, "The beam from the side", side), card(5, "Control", about, controls),
    card(12, "Changes", rows.element, bar(exporter("History as CSV", "kpis.csv", () => ({ cell_id: id })))),
  ];
  async function refresh() {
    const cell = known = await get(path);
    fill(title, bar(h("h1", {}, id), flags(cell)), h("p"), cell.findings.map((text) => h("div.need", {}, text)));
    const compared = cell.change_pct == null ? "no comparison" : `${withMargin(cell.change_pct, cell.margin_pct)} from the baseline`;
    releaser.hidden = !cell.on_hold;
    fill(figures, h("div.tiles", {}, tile("User KPI, kbit/s", number(cell.user_kpi_kbps), compared),
      tile("Cell edge, kbit/s", number(cell.edge_kbps), `median ${number(cell.median_kbps)}`),
      tile("Users", number(cell.users), cell.load == null ? "load unknown" : `${number(100 * cell.load)}% load`),
      tile("Tilt", `${number(cell.tilt_deg, 1)}°`, `baseline ${number(cell.baseline_tilt_deg, 1)}°`),
      tile("Power, dBm", number(cell.power_dbm, 1), `baseline ${number(cell.baseline_power_dbm, 1)}`)));
    fill(about, h("p.dim", {}, `Site ${cell.site_id}, ${number(cell.height_m)} m high, facing ${number(cell.azimuth_deg)}°, on ${cell.frequency_mhz} MHz. `
      + `It may take ${cell.tilt_min_deg}° to ${cell.tilt_max_deg}° and ${number(cell.power_min_dbm, 1)} to ${number(cell.power_max_dbm, 1)} dBm.`),
    h("p.dim", {}, "Neighbours: ", cell.neighbours.map((name) => [cellLink(name), "  "])));
    lock.textContent = cell.locked ? "Unlock" : "Lock";
    const [{ items }, made] = await Promise.all([get(`${path}/history`, { points: 300 }),
      get("/changes", { cell_id: id, limit: 40 }), rows.element.querySelector("tbody:hover") ?? rows.refresh()]);
    const shapes = made.items.filter((row) => row.applied_at && new Date(row.applied_at) >= new Date(items[0]?.time)).map((row) => ({
      type: "line", x0: local(row.applied_at), x1: local(row.applied_at), yref: "paper", y0: 0, y1: 1, layer: "below",
      line: { color: `${AMBER}77`, width: 1, dash: "dot" } }));
    await draw(history, [overTime(items, "user_kpi_kbps", "User KPI"), overTime(items, "edge_kbps", "Cell edge")], { y: { title: "kbit/s" }, shapes });
    await draw(settings, [overTime(items, "tilt_deg", "Tilt", { line: { shape: "hv", color: GREEN } }),
      overTime(items, "power_dbm", "Power", { yaxis: "y2", line: { shape: "hv", color: AMBER } })], { y: { title: "Tilt, °" }, y2: { title: "Power, dBm" } });
    await draw(side, beam(cell), { x: { title: "Distance, m" }, y: { title: "Height, m", range: [0, 1.2 * cell.height_m] } });
  }
  return { cards, refresh };
}
