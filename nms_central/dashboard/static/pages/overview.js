// The first screen, and the map at full size.

import { get, send } from "../api.js";
import { AMBER, DIM, chart, draw, overTime } from "../charts.js";
import { COLOURINGS, LAYERS, NetworkMap } from "../map.js";
import { attempt, bar, button, card, counted, exporter, field, fill, gain, h, input, isClear, number, select, table, tile, toneOf, withMargin } from "../ui.js";
import { COLUMNS } from "./changes.js";

function headline({ change_pct: change, margin_pct: margins, now }) {
  if (!now) return ["dim", "Waiting for the first counters…"];
  if (!change) return ["dim", "No gain or loss is claimed."];
  const [value, margin] = [change.user_kpi_kbps, margins.user_kpi_kbps];
  if (!isClear(value, margin)) return ["", `No clear difference from the baseline: ${withMargin(value, margin)}.`];
  const size = `${number(Math.abs(value), 1)}% ± ${number(margin, 1)}`;
  return [toneOf(value), `Users are ${size} ${value > 0 ? "better" : "worse"} off than at the baseline.`];
}

function verdict(summary) {
  const [tone, text] = headline(summary);
  const uncertain = summary.uncertain_cells > 0
    && ` The latest figures of ${counted(summary.uncertain_cells, "cell")} are uncertain: settings there may have changed meanwhile.`;
  return [h(`div.verdict.${tone}`, {}, text), h("p.dim", {}, summary.comparison, uncertain)];
}

function figures({ now, baseline, change_pct: change, margin_pct: margins }) {
  const throughput = (label, key) =>
    tile(`${label}, kbit/s`, number(now?.[key]), change?.[key] == null ? "latest period" : gain(change[key], margins[key]));
  return h("div.tiles", {},
    throughput("User KPI", "user_kpi_kbps"), throughput("Cell edge", "edge_kbps"),
    throughput("Median", "median_kbps"), throughput("JKPI", "jkpi_kbps"),
    tile("Power a sector, W", number(now?.tx_power_w, 1), `${number(baseline?.tx_power_w, 1)} at the baseline`));
}

function needs({ needs_me: { proposals, alarms, on_hold: held, problems } }) {
  if (!proposals && !alarms && !held) return h("div.verdict", {}, problems.length ? "See the banner above." : "Nothing needs you.");
  return [
    proposals > 0 && h("a.need", { href: "#/proposals" }, `${counted(proposals, "proposal")} to approve or reject`),
    alarms > 0 && h("a.need", { href: "#/alarms" }, `${counted(alarms, "alarm")} to look at`),
    held > 0 && h("a.need", { href: "#/cells" }, `${counted(held, "cell")} on hold, to release`),
  ];
}

// In a simulation: switch a site off, and watch its neighbours cover for it.
function siteSwitch() {
  const [site, sites] = [input({ size: 8, ariaLabel: "Site" }), h("datalist", { id: "sites" })];
  site.setAttribute("list", "sites");
  attempt(async () => {
    const names = [...new Set((await get("/map/cells")).site_id)];
    fill(sites, names.map((value) => h("option", { value })));
    site.value ||= names[0];
  });
  const turn = (text, on_air) => button(text, async () => {
    await send("PUT", `/sites/${encodeURIComponent(site.value)}`, { on_air });
    return `${site.value} is ${on_air ? "back on" : "off"} air.`;
  });
  return h("div.bar.writes", {}, site, sites, turn("Switch site off", false), turn("Back on", true));
}

export function overview({ network }) {
  const [better, needed, changed] = [h("div"), h("div"), h("div")];
  const [trend, view] = [chart(390), new NetworkMap("330px")];
  const spreads = { throughput_kbps: [chart(190), "Throughput, kbit/s"], sinr_db: [chart(190), "SINR, dB"], power_dbm: [chart(190), "Power, dBm"] };
  const cards = [
    card(9, "Are users better off?", better), card(3, "What needs me?", needed),
    card(7, "Over time", trend), card(5, "The network now", view.element, network.simulated && h("p"), network.simulated && siteSwitch()),
    card(12, "What changed?", changed),
    Object.values(spreads).map(([element, title]) => card(4, title, element)),
  ];
  async function refresh(summary) {
    const { cells_off_baseline: moved, under_way: going, being_judged: judged, recent } = summary.changed;
    fill(better, verdict(summary), figures(summary));
    fill(needed, needs(summary));
    const { cell, tilt, power, state, reason, time } = COLUMNS;
    fill(changed, h("p.dim", {}, `${number(moved)} of ${counted(network.cells, "cell")} differ from the baseline. `
      + `${counted(going, "change")} under way, ${number(judged)} being judged. `, h("a", { href: "#/changes" }, "All changes")),
    table([time, cell, tilt, power, state, reason], recent.slice(0, 5), "No change has reached the network yet."));
    const [{ items }, spread] = await Promise.all([get("/kpis", { points: 240 }), get("/distributions"), view.refresh()]);
    await draw(trend, [overTime(items, "user_kpi_kbps", "User KPI"), overTime(items, "edge_kbps", "Cell edge"),
      overTime(items, "tx_power_w", "Power a sector", { yaxis: "y2", line: { color: AMBER, width: 1.5 } })], {
      y: { title: "kbit/s" }, y2: { title: "W", rangemode: "tozero" },
    });
    for (const [key, [element]] of Object.entries(spreads)) {
      const curve = (name, x, line) => ({ x: x ?? [], y: spread.shares, name, mode: "lines", line });
      await draw(element, [curve("Now", spread[key].now), curve("Baseline", spread[key].baseline, { color: DIM, dash: "dash" })],
        { annotations: spread[key].now ? [] : [{ text: "The network does not report this.", showarrow: false, xref: "paper", yref: "paper" }],
          x: !spread[key].now ? { visible: false } : key === "throughput_kbps" ? { type: "log", tickvals: [1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5] } : {},
          y: { range: [0, 1], tickformat: ".0%", title: "Share below" }, hovermode: "y unified" });
    }
  }
  return { cards, refresh };
}

export function map({ network }) {
  const view = new NetworkMap("calc(100vh - 225px)");
  const names = (options) => Object.fromEntries(Object.entries(options).map(([key, { name }]) => [key, name]));
  const choice = (label, key, options) => field(label, select(options, view.options[key], ({ target }) => {
    view.options[key] = target.value;
    dispatchEvent(new Event("acted"));
  }));
  const controls = bar(
    choice("Layer", "layer", { "": "None", ...names(LAYERS) }),
    choice("Time", "when", { now: "Now", baseline: "At the baseline", change: "Change since the baseline" }),
    choice("Sectors by", "colouring", names(COLOURINGS)), button("Fit", () => view.fit()),
    exporter("GeoJSON", "cells.geojson"), h("span.grow"), network.simulated && siteSwitch());
  return { cards: card(12, "", controls, view.element), refresh: () => view.refresh() };
}
