// Uploads of sheets and reports, and the exports.

import { post, save } from "../api.js";
import { bar, button, card, counted, exporter, field, fill, h, input, note, number } from "../ui.js";

const lines = (placeholder) => h("textarea", { rows: 2, placeholder });

// The cause of a refusal stays on the page, beside the options that would settle it.
function upload(path, label, fields, show) {
  const [file, result] = [input({ type: "file" }), h("div")];
  const go = button("Upload", async () => {
    if (!file.files.length) throw new Error("Choose a file first.");
    const form = new FormData();
    form.append("file", file.files[0]);
    for (const [name, [, control]] of Object.entries(fields)) {
      const values = control.type === "checkbox" ? [String(control.checked)] : control.value.split("\n");
      for (const value of values.map((text) => text.trim()).filter(Boolean)) form.append(name, value);
    }
    fill(result, await post(path, form).then(show, (error) => h("p.bad", {}, error.message)));
  }, "primary");
  return h("div.writes", {}, bar(field(label, file), Object.values(fields).map((each) => field(...each)), go), result);
}

export function files() {
  const named = (label, ids) => ids.length > 0 && h("p.warn", {}, `${label}: ${ids.join(", ")}`);
  const sheet = upload("/sheet", "Cell sheet", {
    column: ["Columns (--column)", lines("tilt_deg=E-TILT")], assume: ["Assumptions (--assume)", lines("power_dbm=46")],
    where: ["Rows (--where)", lines("Region=North")], worksheet: ["Worksheet", input({ size: 10 })],
    distinct: ["Drop repeats", input({ type: "checkbox" })], baseline: ["Save as a baseline named", input()],
  }, (read) => [
    h("p", {}, `${number(read.matched)} of its ${counted(read.cells, "cell")} are in the network.`),
    named("Not in the network", read.unknown), named("Live settings differ from the sheet", read.differing), h("pre", {}, read.summary),
    button("Save in the standard form", () => save(new Blob([read.standard_csv]), "cells.csv")),
  ]);
  const reports = upload("/reports", "Measurement reports", { column: ["Columns (--report-column)", lines("rsrp_dbm=Level")] }, (read) => [
    h("pre", {}, read.notes.join("\n")),
    h("p", {}, `Planning from ${counted(read.reports, "report")}. Any changes will wait under `, h("a", { href: "#/proposals" }, "Proposals"), "."),
  ]);
  const cards = [
    card(12, "Upload a cell sheet", note("CSV, text or Excel. It is compared with the network, and its columns are used for the updated sheet. No cell changes."), sheet),
    card(12, "Upload measurement reports", note("Taken under the settings now in force. The planner proposes changes from them, and nothing moves without approval."), reports),
    card(12, "Export", bar(exporter("Updated sheet", "sheet.csv"), exporter("Cells", "cells.csv"), exporter("GeoJSON", "cells.geojson"),
      exporter("Change list", "changes.csv"), exporter("Undo list", "undo.csv"), exporter("KPI history", "kpis.csv"),
      exporter("Alarms", "alarms.csv"), exporter("Audit trail", "audit.csv"))),
  ];
  return { cards, refresh() {} };
}
