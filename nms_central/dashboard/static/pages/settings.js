// The controller, clusters, limits, baselines, agents and tokens.

import { get, post, send } from "../api.js";
import { attempt, bar, button, card, confirmed, field, fill, h, input, list, note, number, select, tag, when } from "../ui.js";
import { decided } from "./changes.js";

const MODES = ["off", "advise", "auto"];
const LIMITS = {
  max_tilt_step_deg: "Tilt step, °", max_power_step_db: "Power step, dB", max_tilt_drift_deg: "Tilt drift, °",
  max_power_drift_db: "Power drift, dB", daily_moves: "Moves a day", wait_s: "Wait, s",
};

function controller() {
  const element = h("div");
  attempt(async () => {
    const running = await get("/control"), choice = select(running.available, running.controller);
    fill(element, bar(field("For tilt and power", choice), button("Switch", () => confirmed(`Switch to ${choice.value}?`, "Switch",
      (reason) => send("PUT", "/control", { controller: choice.value, reason }).then(() => `${choice.value} is running.`)), "primary.writes")));
  });
  return card(4, "Controller", note("It changes over in the next round. What each has learned is kept."), element);
}

function limits() {
  const element = h("div");
  attempt(async () => {
    const settings = await get("/settings"), zone = input({ value: settings.timezone, size: 16 });
    const values = Object.keys(LIMITS).map((key) => [key, input({ type: "number", step: "any", min: 0, value: settings.limits[key] ?? "", placeholder: "no limit" })]);
    const verify = input({ type: "checkbox", checked: settings.limits.verify });
    const given = () => ({ ...Object.fromEntries(values.map(([key, { value }]) => [key, value ? +value : key === "wait_s" ? 0 : null])), verify: verify.checked });
    fill(element, bar(values.map(([key, control]) => field(LIMITS[key], control)), field("Roll back harm", verify), field("Time zone", zone),
      button("Save", () => confirmed("Change the limits for every cell?", "Save",
        (reason) => send("PATCH", "/settings", { limits: given(), timezone: zone.value, reason }).then(() => "Saved.")), "admins")));
  });
  return card(8, "Limits", element);
}

function clusters() {
  const put = (name, body) => send("PUT", `/clusters/${encodeURIComponent(name)}`, body).then(() => `Saved ${name}.`);
  const mode = (row) => [row.mode, " ", MODES.filter((other) => other !== row.mode).map((other) => [
    button(`Set ${other}`, () => confirmed(`Put ${row.name} in ${other}?`, "Set", (reason) => put(row.name, { mode: other, reason })), "writes"), " "])];
  const spans = (key, text, none) => (row) => (row[key].length ? row[key].map((each, index) => h("div", {}, text(each), " ",
    button("Remove", () => put(row.name, { [key]: row[key].toSpliced(index, 1) }), "link.writes"))) : none);
  const rows = list("/clusters", [
    ["Cluster", (row) => row.name], ["Cells", (row) => number(row.cells), "number"], ["Mode", mode],
    ["Change windows", spans("windows", ({ start, end, days }) => `${start}–${end}${days.length < 7 ? ` ${days.join(" ")}` : ""}`, "Any hour")],
    ["Freezes", spans("freezes", ({ start, end }) => `${when(start)} to ${when(end)}`, "None")],
    ["Now", (row) => tag(row.open_now ? "open" : "closed", row.open_now ? "good" : "warn")],
  ]);
  const name = input({ value: "default", size: 12 });
  const add = (text, key, type, form) => {
    const [start, end] = [input({ type }), input({ type })];
    return [field(`${text} from`, start), field("to", end), button(`Add ${text.toLowerCase()}`, async () => {
      if (!start.value || !end.value) throw new Error("Give both times first.");
      const known = await get(`/clusters/${encodeURIComponent(name.value)}`);
      return put(name.value, { [key]: [...known[key], { start: form(start.value), end: form(end.value) }] });
    })];
  };
  const controls = h("div.writes", {}, h("p"), bar(field("Cluster", name), button("Create", () => put(name.value, {})),
    add("Window", "windows", "time", (text) => text), add("Freeze", "freezes", "datetime-local", (text) => new Date(text).toISOString())));
  return { card: card(12, "Clusters", note("In advise, proposals wait for approval. In auto they go out by themselves."), rows.element, controls), rows };
}

function baselines() {
  const [name, adopt] = [input({ size: 14 }), input({ type: "checkbox" })];
  const saved = ({ replaced }) => (replaced ? `Saved. The baseline that it replaces is kept as “${replaced}”.` : "Saved.");
  const restore = (text, id) => button(text, () => confirmed(`Put every cell back to the baseline “${id}”? What waits is cancelled, and the cells hold until released.`, "Go back",
    (reason) => post(`/baselines/${id}/restore`, { reason }).then(decided("Queued"))), "writes");
  const rows = list("/baselines", [["Name", (row) => row.name], ["Saved", (row) => when(row.time)], ["By", (row) => row.actor],
    ["", (row) => restore("Go back", row.name)]], { limit: 5, empty: "None has been saved." });
  const controls = h("div.writes", {}, h("p"), bar(field("Name", name), field("Measure from here", adopt),
    button("Save baseline", () => post("/baselines", { name: name.value, adopt: adopt.checked }).then(saved)),
    restore("Go back to the current one", "current")));
  return { card: card(7, "Baselines", rows.element, controls), rows };
}

function tokens() {
  const [name, role, secret] = [input(), select(["viewer", "operator", "admin"], "viewer"), h("pre")];
  const rows = list("/tokens", [["Name", (row) => row.name], ["Role", (row) => row.role], ["Created", (row) => when(row.created_at)],
    ["Expires", (row) => when(row.expires_at)], ["Revoked", (row) => (row.revoked_at ? when(row.revoked_at)
      : button("Revoke", () => confirmed(`Revoke ${row.name}?`, "Revoke", () => send("DELETE", `/tokens/${row.name}`))))]]);
  const create = button("Create token", async () => {
    secret.textContent = `It is shown only now: ${(await post("/tokens", { name: name.value, role: role.value })).token}`;
  });
  return { card: card(12, "Tokens", rows.element, h("p"), bar(field("Token name", name), field("Role", role), create), secret), rows };
}

export function settings() {
  const agents = list("/agents", [["Agent", (row) => row.name], ["Cells", (row) => number(row.cells), "number"], ["Address", (row) => row.address]],
    { limit: 5, empty: "No agent is connected." });
  const parts = [clusters(), baselines(), { card: card(5, "Agents", agents.element), rows: agents }];
  if (document.body.classList.contains("admin")) parts.push(tokens());
  return { cards: [controller(), limits(), parts.map((part) => part.card)], refresh: () => Promise.all(parts.map(({ rows }) => rows.refresh())) };
}
