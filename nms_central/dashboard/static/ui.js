// Building blocks. Text always becomes text nodes, so no name can turn into markup.

import { download, get } from "./api.js";

export function h(tag, props = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  Object.assign(element, props);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

export const card = (span, title, ...children) =>
  h("section.card", { style: `--span: ${span}` }, title && h("h2", {}, title), children);
export const bar = (...children) => h("div.bar", {}, children);
export const note = (text) => h("p.dim", {}, text);
export const tag = (text, tone = "dim") => h(`span.tag.${tone}`, {}, text);
export const tile = (label, value, detail, tone = "") =>
  h("div.tile", {}, h("span", {}, label), h(`b.${tone}`, {}, value), h("span", {}, detail));
export const cellLink = (id) => (id ? h("a", { href: `#/cell/${encodeURIComponent(id)}` }, id) : "Whole network");
export const field = (label, control) => h("label", {}, label, control);
export const input = (props) => h("input", props);

export function select(options, value, onchange) {
  const entries = Array.isArray(options) ? options.map((each) => [each, each]) : Object.entries(options);
  const element = h("select", { onchange }, entries.map(([key, text]) => h("option", { value: key }, text)));
  element.value = value;
  return element;
}

export function toast(text, tone = "good") {
  const element = h(`div.${tone}`, {}, text);
  document.querySelector("#toasts").append(element);
  setTimeout(() => element.remove(), tone === "good" ? 5000 : 12000);
}

// Runs an action, shows what it returns or why it failed, and has the page refreshed.
export async function attempt(action) {
  try {
    const message = await action();
    if (typeof message === "string") toast(message);
  } catch (error) {
    toast(error.message, "bad");
  }
  dispatchEvent(new Event("acted"));
}

export function button(text, action, classes = "") {
  const element = h(`button.${classes}`, { type: "button" }, text);
  element.onclick = async () => {
    element.disabled = true;
    await attempt(action);
    element.disabled = false;
  };
  return element;
}

export const exporter = (text, name, query = () => ({})) => button(text, () => download(`/exports/${name}`, query()));

// Asks first, and gives `action` the reason for the audit trail.
export function confirmed(question, verb, action) {
  const reason = input({ maxLength: 1000 });
  const form = h("form", { method: "dialog" }, h("p", {}, question), field("Reason, for the audit trail", reason),
    bar(h("button.primary", { value: "yes" }, verb), h("button", { value: "" }, "Cancel")));
  const dialog = document.body.appendChild(h("dialog", {}, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue ? action(reason.value) : undefined);
    };
  });
}

export const number = (value, digits = 0) =>
  value == null ? "–" : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (value) => (value == null ? "–" : `${value < 0 ? "−" : "+"}${number(Math.abs(value), 1)}%`);
export const toneOf = (value) => (value > 0.5 ? "good" : value < -0.5 ? "bad" : "");
export const change = (value) => h(`span.${toneOf(value)}`, {}, percent(value));

// A measured gain always stands with its margin, and is coloured only if it is clear of that.
export const isClear = (value, margin) => value != null && margin != null && Math.abs(value) > margin;
export const withMargin = (value, margin) => (value == null || margin == null ? "–" : `${percent(value)} ± ${number(margin, 1)}`);
export const gain = (value, margin) => h(`span.${isClear(value, margin) ? toneOf(value) : "dim"}`, {}, withMargin(value, margin));

export const when = (time) => (time ? new Date(time).toLocaleString("sv") : "–"); // as ISO 8601
export const words = (name) => name.replaceAll("_", " ");

// A column is [heading, value of a row, "number" or "prose"].
export function table(columns, rows, empty = "Nothing here.") {
  if (!rows.length) return h("div.empty", {}, empty);
  const head = h("tr", {}, columns.map(([heading, , kind = ""]) => h(`th.${kind}`, {}, heading)));
  const body = rows.map((row) => h("tr", {}, columns.map(([, value, kind = ""]) => h(`td.${kind}`, {}, value(row)))));
  return h("div.scroll", {}, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

// A page of an API list. It is redrawn only when it differs, and never under a pressed pointer.
export function list(path, columns, { query = () => ({}), limit = 25, empty } = {}) {
  const element = h("div");
  let offset = 0, shown = "", asked = 0;
  async function refresh(from = offset) {
    const turn = ++asked;
    const page = await get(path, { ...query(), limit, offset: from });
    if (turn !== asked || element.matches(":active")) return;
    if (!page.items.length && from) return refresh(0);
    if (shown === (shown = JSON.stringify(page))) return;
    offset = from;
    const turnTo = (text, to, disabled) => h("button", { disabled, onclick: () => attempt(() => refresh(to)) }, text);
    const pager = page.total > limit && h("div.pager", {},
      h("span.dim", {}, `${number(from + 1)}–${number(from + page.items.length)} of ${number(page.total)}`),
      turnTo("Previous", from - limit, !from), turnTo("Next", from + limit, from + limit >= page.total));
    fill(element, table(columns, page.items, empty), pager);
  }
  return { element, refresh: () => refresh(), restart: () => attempt(() => refresh(0)) };
}
