// Proposals to decide on, and what became of every change.

import { get, post } from "../api.js";
import { bar, button, card, cellLink, change, confirmed, counted, exporter, field, gain, h, input, list, note, number, select, tag, when, words } from "../ui.js";

const TONES = { kept: "good", applied: "good", proposed: "warn", rolled_back: "bad", undoing: "bad", refused: "bad", not_applied: "bad" };
const STATES = ["proposed", "approved", "sent", "applied", "kept", "undoing", "rolled_back", "rejected", "cancelled", "lapsed", "refused", "not_applied"];

function move(row, key) {
  const [old, next] = [row[`old_${key}`], row[key]].map((value) => number(value, 1));
  return old === next ? h("span.dim", {}, old) : `${old} → ${next}`;
}

export const decided = (verb) => ({ ids, skipped, locked, on_hold: held }) => [
  `${verb} ${counted(ids.length, "change")}.`,
  skipped.length > 0 && `${number(skipped.length)} could no longer be.`,
  locked.length > 0 && `Locked, so left as they are: ${locked.join(", ")}.`,
  held > 0 && `${counted(held, "cell")} on hold until released.`,
].filter(Boolean).join(" ");

const undo = (row) => ["applied", "kept"].includes(row.state) && row.source !== "external" && button("Roll back", () =>
  confirmed(`Put ${row.cell_id} back to ${number(row.old_tilt_deg, 1)}° and ${number(row.old_power_dbm, 1)} dBm? Its later changes are undone too.`,
    "Roll back", (reason) => post("/changes/rollback", { ids: [row.id], reason }).then(decided("Queued"))), "writes");

export const COLUMNS = {
  id: ["Id", (row) => row.id, "number"],
  time: ["When", (row) => when(row.applied_at ?? row.proposed_at)],
  cell: ["Cell", (row) => cellLink(row.cell_id)],
  tilt: ["Tilt, °", (row) => move(row, "tilt_deg"), "number"],
  power: ["Power, dBm", (row) => move(row, "power_dbm"), "number"],
  state: ["State", (row) => tag(words(row.state), TONES[row.state])],
  by: ["By", (row) => (["", "system"].includes(row.actor) ? row.source : `${row.source}, ${row.actor}`)],
  reason: ["Why", (row) => [row.reason, row.outcome && h("div.dim", {}, `Outcome: ${row.outcome}`)], "prose"],
  expected: ["Expected nearby", (row) => change(row.expected_gain_pct), "number"],
  effect: ["Measured nearby", (row) => gain(row.effect_pct, row.margin_pct), "number"],
  undo: ["", undo],
};

export function proposals() {
  // Only what has been on the screen, or counted in a question, is ever approved.
  const chosen = new Set();
  const box = (row) => input({ type: "checkbox", checked: chosen.has(row.id), ariaLabel: `Choose change ${row.id}`,
    onchange: ({ target }) => (target.checked ? chosen.add(row.id) : chosen.delete(row.id)) });
  const { id, cell, tilt, power, expected, reason, by } = COLUMNS;
  const rows = list("/changes", [["", box], id, cell, tilt, power, expected, by, reason], { query: () => ({ state: "proposed" }),
    limit: 50, empty: "Nothing waits for a decision. Clusters in advise mode put their proposals here." });
  const choosePage = () => rows.element.querySelectorAll("input:not(:checked)").forEach((each) => each.click());
  const decide = (verb, past, all, classes) => button(`${verb} ${all ? "all" : "chosen"}`, async () => {
    const ids = all ? (await get("/changes", { state: "proposed", limit: 10000 })).items.map((row) => row.id) : [...chosen];
    if (!ids.length) throw new Error(all ? "Nothing waits for a decision." : "Choose some proposals first.");
    return confirmed(`${verb} ${counted(ids.length, "change")}?`, verb, (reason) =>
      post(`/changes/${verb.toLowerCase()}`, { ids, reason }).then(decided(past)).finally(() => chosen.clear()));
  }, classes);
  const waiting = () => ({ state: "proposed" });
  const controls = bar(button("Choose this page", choosePage, "writes"),
    decide("Approve", "Approved", false, "primary.writes"), decide("Reject", "Rejected", false, "writes"),
    decide("Approve", "Approved", true, "writes"), decide("Reject", "Rejected", true, "writes"), h("span.grow"),
    exporter("Change list", "changes.csv", waiting), exporter("Undo list", "undo.csv", waiting));
  const advice = note("An approved change goes out in its cluster's next change window, and lapses if the cell has moved meanwhile.");
  return { cards: card(12, "Proposals", advice, controls, rows.element), refresh: rows.refresh };
}

export function changes() {
  const state = select({ "": "Any", ...Object.fromEntries(STATES.map((name) => [name, words(name)])) }, "", () => rows.restart());
  const cellId = input({ onchange: () => rows.restart() });
  const query = () => ({ state: state.value, cell_id: cellId.value.trim() });
  const { id, time, cell, tilt, power, by, reason, effect } = COLUMNS;
  const rows = list("/changes", [id, time, cell, tilt, power, COLUMNS.state, by, reason, effect, COLUMNS.undo], { query });
  const controls = bar(field("State", state), field("Cell", cellId), h("span.grow"),
    exporter("Change list", "changes.csv", query), exporter("Undo list", "undo.csv", query));
  // A list that runs on under the pointer would get the wrong row rolled back.
  return { cards: card(12, "Changes", controls, rows.element), refresh: () => rows.element.querySelector("tbody:hover") ?? rows.refresh() };
}
