// Alarms, and the audit trail.

import { get, post } from "../api.js";
import { bar, button, card, cellLink, counted, exporter, field, h, input, list, note, select, tag, when, words } from "../ui.js";

const ACCEPTS = "Acknowledging “unjudged” keeps that change without a verdict, and lets automatic changes around it go on.";

export function alarms() {
  const which = select({ true: "Active", "": "All" }, "true", () => rows.restart());
  const acknowledge = async (ids) => {
    if (ids.length) await post("/alarms/acknowledge", { ids });
    return `Acknowledged ${counted(ids.length, "alarm")}.`;
  };
  const all = async () => acknowledge((await get("/alarms", { active: true, acknowledged: false, limit: 10000 })).items.map((row) => row.id));
  const rows = list("/alarms", [
    ["Raised", (row) => when(row.raised_at)], ["Cell", (row) => cellLink(row.cell_id)],
    ["Kind", (row) => tag(words(row.kind), row.cleared_at ? "dim" : "bad")], ["Detail", (row) => row.detail, "prose"],
    ["Cleared", (row) => when(row.cleared_at)],
    ["Acknowledged", (row) => row.acknowledged_by ?? button("Acknowledge", () => acknowledge([row.id]), "writes")],
  ], { query: () => ({ active: which.value }), empty: "No alarms." });
  const controls = bar(field("Show", which), button("Acknowledge all", all, "writes"), h("span.grow"), exporter("CSV", "alarms.csv"));
  return { cards: card(12, "Alarms", note(ACCEPTS), controls, rows.element), refresh: rows.refresh };
}

const plain = (values) => Object.entries(values ?? {})
  .map(([name, value]) => `${words(name)} ${typeof value === "object" ? JSON.stringify(value) : value}`).join(", ");

export function audit() {
  const filters = Object.fromEntries(["actor", "action", "target"].map((name) => [name, input({ onchange: () => rows.restart() })]));
  const query = () => Object.fromEntries(Object.entries(filters).map(([name, { value }]) => [name, value.trim()]));
  const rows = list("/audit", [
    ["When", (row) => when(row.time)], ["Who", (row) => row.actor], ["Action", (row) => row.action], ["Target", (row) => row.target],
    ["Why", (row) => row.reason, "prose"], ["Before", (row) => plain(row.before), "prose"], ["After", (row) => plain(row.after), "prose"],
  ], { query, empty: "Nobody has done anything yet. The controllers' own moves are under Changes." });
  const controls = bar(field("Who", filters.actor), field("Action", filters.action), field("Target", filters.target),
    h("span.grow"), exporter("CSV", "audit.csv", query));
  return { cards: card(12, "Audit trail", controls, rows.element), refresh: rows.refresh };
}
