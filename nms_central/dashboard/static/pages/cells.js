// Cells, the worst first, and the planner's diagnoses.

import { post, send } from "../api.js";
import { bar, button, card, cellLink, confirmed, counted, exporter, field, gain, h, input, list, number, select, tag, words } from "../ui.js";

const ORDERS = {
  user_kpi_kbps: "Lowest user KPI", edge_kbps: "Lowest cell edge", change_pct: "Most worsened",
  "-users": "Most users", "-load": "Highest load", cell_id: "Name",
};

export const flags = (cell) => [
  !cell.on_air && tag("off air", "bad"), cell.needs_visit && tag("needs a visit", "bad"),
  cell.locked && tag("locked", "warn"), cell.on_hold ? tag("on hold", "warn") : cell.held && tag("held", "warn"),
  cell.uncertain && tag("uncertain"), tag(cell.mode),
].filter(Boolean).flatMap((each) => [each, " "]);

// With no ids, it releases every cell that is on hold.
export function release(ids) {
  const which = ids.length ? counted(ids.length, "cell") : "every cell that is on hold";
  return confirmed(`Let the controllers change ${which} again?`, "Release", async (reason) => {
    const done = await post("/release", { cell_ids: ids.length ? ids : null, reason });
    return `Released ${counted(done.cells, "cell")}.`;
  });
}

export function cells() {
  const chosen = new Set(), restart = () => rows.restart();
  const [order, search, cluster] = [select(ORDERS, "user_kpi_kbps", restart), input({ type: "search", oninput: restart }), input({ size: 10 })];
  const query = () => ({ sort: order.value, q: search.value.trim() });
  const figure = (heading, key, digits) => [heading, (cell) => number(cell[key], digits), "number"];
  const box = ({ cell_id: id }) => h("input.writes", { type: "checkbox", checked: chosen.has(id), ariaLabel: `Choose ${id}`,
    onchange: ({ target }) => (target.checked ? chosen.add(id) : chosen.delete(id)) });
  const rows = list("/cells", [
    ["", box], ["Cell", (cell) => cellLink(cell.cell_id)], figure("User KPI, kbit/s", "user_kpi_kbps"),
    ["From baseline", (cell) => gain(cell.change_pct, cell.margin_pct), "number"], figure("Edge, kbit/s", "edge_kbps"), figure("Users", "users"),
    ["Load", (cell) => (cell.load == null ? "–" : `${number(100 * cell.load)}%`), "number"],
    figure("Tilt, °", "tilt_deg", 1), figure("Power, dBm", "power_dbm", 1), figure("MHz", "frequency_mhz"),
    ["Cluster", (cell) => cell.cluster], ["", flags],
  ], { query, empty: "No cell matches." });
  const edit = (text, values) => button(text, async () => {
    if (!chosen.size) throw new Error("Choose some cells first.");
    const done = await send("PATCH", "/cells", { cell_ids: [...chosen], ...values() });
    chosen.clear();
    return `Changed ${counted(done.cells, "cell")}.`;
  }, "writes");
  const findings = list("/findings", [["Cell", (row) => cellLink(row.cell_id)],
    ["Finding", (row) => tag(words(row.kind), row.needs_visit ? "bad" : "warn")], ["Evidence", (row) => row.detail, "prose"]],
  { limit: 10, empty: "None. The planner makes them, when it runs or when you upload reports." });
  const controls = bar(field("First", order), field("Find", search), edit("Lock", () => ({ locked: true })), edit("Unlock", () => ({ locked: false })),
    button("Release", () => release([...chosen]), "writes"),
    h("label.writes", {}, "Cluster", cluster), edit("Move there", () => ({ cluster: cluster.value })), h("span.grow"), exporter("CSV", "cells.csv", query));
  return {
    cards: [card(12, "Worst cells", controls, rows.element), card(12, "Diagnoses", findings.element)],
    refresh: () => Promise.all([rows.element.querySelector("tbody:hover") ?? rows.refresh(), findings.refresh()]),
  };
}
