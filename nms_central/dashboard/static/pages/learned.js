// What the agents have learned: RL-FNN's rules, model versions, and DECCO's choices.

import { download, get, post } from "../api.js";
import { chart, draw, overTime } from "../charts.js";
import { bar, button, card, cellLink, confirmed, field, fill, h, input, list, note, number, table, tag, tile, when } from "../ui.js";

const VARIABLES = ["power", "tilt", "load gap", "efficiency gap", "new power", "new tilt"];
const capital = (text) => text[0].toUpperCase() + text.slice(1);

function versions() {
  const file = input({ type: "file", accept: ".json" });
  const restore = ({ name, version }) => confirmed(`Make version ${version} of ${name} the one in use?`, "Restore",
    (reason) => post("/models/restore", { name, version, reason }).then(() => "Restored."));
  const rows = list("/models", [
    ["Model", (row) => row.name], ["Version", (row) => row.version, "number"], ["Stored", (row) => when(row.time)],
    ["Origin", (row) => [row.origin, " ", row.current && tag("in use", "good")]],
    ["", ({ name, version, current }) => [
      button("Export", () => download("/models/export", { name, version }, `${name.replace("/", "-")}-${version}.json`)), " ",
      !current && button("Restore", () => restore({ name, version }), "admins")]],
  ], { limit: 6, empty: "No model is stored: the controller in use learns none." });
  const load = button("Import", async () => {
    if (!file.files.length) throw new Error("Choose a model file first.");
    await post("/models", JSON.parse(await file.files[0].text()));
    return "Imported.";
  });
  return { card: card(12, "Model versions", rows.element, h("div.admins", {}, bar(field("A file from son train", file), load))), rows };
}

export function learned() {
  const [rules, curves, stored] = [h("div"), VARIABLES.map(() => chart(150)), versions()];
  const panels = VARIABLES.map((name, index) => card(4, `Membership of ${name}`, curves[index]));
  async function refresh() {
    if (!stored.rows.element.querySelector("tbody:hover")) await stored.rows.refresh();
    const any = (await Promise.all(["rlfnn", "rlfnn-paper"].map((name) => get("/models", { name, limit: 1 })))).some(({ total }) => total);
    for (const panel of panels) panel.hidden = !any;
    if (!any) return fill(rules, h("div.empty", {}, "RL-FNN has not run on this network."));
    const model = await get("/rules");
    fill(rules, note(`${model.name}, version ${number(model.version)}. The margin is by how much a rule prefers its aim to the next best.`),
      table([["Rule", (rule) => rule.number, "number"], ["When", (rule) => rule.text.split(": ")[0], "prose"],
        ["Then", (rule) => rule.text.split(": ")[1]], ["Margin", (rule) => number(rule.margin, 4), "number"]], model.rules));
    for (const [index, name] of VARIABLES.entries()) {
      const own = model.memberships.filter((curve) => curve.variable === name);
      await draw(curves[index], own.map(({ x, degree, level }) => ({ x, y: degree, name: capital(level), mode: "lines" })));
    }
  }
  return { cards: [panels, stored.card, card(12, "The 81 rules", rules)], refresh };
}

export function decco() {
  const [figures, history, pairs] = [h("div"), chart(260), chart(260)];
  const figure = (heading, key, digits) => [heading, (row) => number(row[key], digits), "number"];
  const rows = list("/decco", [["Sector", (row) => cellLink(row.cell_id)], figure("CASE, bit/s/Hz", "case", 1), figure("CESE, bit/s/Hz", "cese", 1),
    figure("Minimum SINR, dB", "sinr_min_db"), figure("GAUSS ratio R", "gauss_ratio"), figure("Users", "users")],
  { empty: "This network has no massive MIMO." });
  async function refresh({ now }) {
    const [{ items }, sectors, control] = await Promise.all([get("/kpis", { points: 240 }), get("/decco", { limit: 10000 }), get("/control"), rows.refresh()]);
    const one = (label, key) => tile(label, number(now?.[key], 1), "over recent slots");
    fill(figures, h("div.tiles", {}, one("CASE: a sector's median bit/s/Hz", "case"), one("CESE: its 5th percentile", "cese"),
      tile("Scheduler", control.scheduler || "decco", "set in the radio")));
    await draw(history, [overTime(items, "case", "CASE"), overTime(items, "cese", "CESE")], { y: { title: "bit/s/Hz", rangemode: "tozero" } });
    await draw(pairs, [{ type: "histogram", name: "Sectors", x: sectors.items.map((row) => row.sinr_min_db), xbins: { start: 0.5, end: 15.5, size: 1 } }],
      { x: { title: "Minimum SINR, dB", range: [0.5, 15.5] }, y: { title: "Sectors" }, bargap: 0.15 });
  }
  return { cards: [card(12, "DECCO", figures), card(7, "Over time", history), card(5, "Thresholds chosen", pairs), card(12, "Sectors", rows.element)], refresh };
}
