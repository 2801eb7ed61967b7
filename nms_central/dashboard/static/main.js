// Signing in, the frame around every page, and keeping the page up to date.

import { get, post, session, summaries } from "./api.js";
import { release } from "./charts.js";
import { alarms, audit } from "./pages/logs.js";
import { cell } from "./pages/cell.js";
import { cells } from "./pages/cells.js";
import { changes, proposals } from "./pages/changes.js";
import { decco, learned } from "./pages/learned.js";
import { files } from "./pages/files.js";
import { map, overview } from "./pages/overview.js";
import { settings } from "./pages/settings.js";
import { bar, button, card, confirmed, counted, field, fill, h, input, note, number, tag, when } from "./ui.js";

// A page is given the latest summary and its argument. It returns its cards and how to refresh them.
const PAGES = {
  "": ["Overview", overview], map: ["Map", map], cells: ["Cells", cells], proposals: ["Proposals", proposals],
  changes: ["Changes", changes], alarms: ["Alarms", alarms], audit: ["Audit", audit], learned: ["Learned", learned],
  decco: ["DECCO", decco], files: ["Files", files], settings: ["Settings", settings], cell: [null, cell],
};
const LEAST_PAUSE_MS = 1000;
const [nav, footer, header, banners, main] = ["nav", "footer", "header", "#banners", "main"].map((s) => document.querySelector(s));
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const links = Object.entries(PAGES).filter(([, [title]]) => title).map(([name, [title]]) =>
  ({ name, link: h("a", { href: `#/${name}` }, title, h("span.count", { hidden: true })) }));
const [heading, state, about] = [h("h1"), h("span"), h("span.dim")];
const stop = button("Stop everything", () => post("/stop").then(() => "Stopped. No change goes out."), "danger.writes");
const resume = button("Resume", () => confirmed("Let changes go out again?", "Resume", (reason) => post("/resume", { reason })), "primary.writes");
let summary, page, stale, hurried, wake, trouble = {};

function frame() {
  const { network, stopped, needs_me: needs } = summary, current = location.hash.split("/")[1] ?? "";
  for (const { name, link } of links) {
    const count = { proposals: needs.proposals, alarms: needs.alarms }[name];
    Object.assign(link, { ariaCurrent: name === current ? "page" : null, hidden: name === "decco" && !network?.has_mimo });
    Object.assign(link.lastChild, { hidden: !count, textContent: number(count) });
  }
  heading.textContent = network?.name ?? "No network yet";
  fill(state, network && tag(network.simulated ? "simulated" : "live network", network.simulated ? "dim" : "warn"));
  about.textContent = network ? [counted(network.cells, "cell"), counted(summary.agents, "agent"), summary.controller,
    `round ${number(Math.max(summary.round, 0))}`, when(summary.time)].join("  ·  ") : "";
  [stop.hidden, resume.hidden] = [stopped, !stopped];
  const problems = [stopped && "Everything is stopped. Cells stay as they are until you resume.", ...Object.values(trouble), ...needs.problems];
  fill(banners, problems.filter(Boolean).map((text) => h("div.banner", {}, text)));
}

function open() {
  if (!summary) return;
  const [, name = "", ...rest] = location.hash.split("/");
  const [title, make] = Object.hasOwn(PAGES, name) ? PAGES[name] : PAGES[""];
  release(main);
  page = summary.network ? make(summary, decodeURIComponent(rest.join("/")))
    : { cards: card(12, "", h("div.empty", {}, "Waiting for the radio to describe its network…")), refresh() {} };
  fill(main, page.cards);
  document.title = `${title ?? "Cell"} · son-controller`;
  frame();
  hurry();
}

function hurry() {
  stale = hurried = true;
  wake?.();
}

// A slow page is refreshed less often, so that one screen cannot keep the NMS busy.
async function keepFresh() {
  for (;;) {
    const began = performance.now();
    hurried = false;
    if (stale && !document.hidden) {
      stale = false;
      try {
        await page.refresh(summary);
        trouble.page = "";
      } catch (error) {
        trouble.page = `This page could not be loaded: ${error.message}`;
      }
      frame();
    }
    const rest = Math.min(Math.max(LEAST_PAUSE_MS, 3 * (performance.now() - began)), 10 * LEAST_PAUSE_MS);
    if (!hurried) await Promise.race([pause(rest), new Promise((resolve) => { wake = resolve; })]);
  }
}

async function follow() {
  for (;;) {
    try {
      for await (const next of summaries()) {
        const anew = JSON.stringify(summary.network) !== JSON.stringify(next.network);
        [summary, stale, trouble.link] = [next, true, ""];
        anew ? open() : frame();
      }
    } catch {
      trouble.link = "The NMS does not answer. What you see may be out of date.";
      frame();
    }
    await pause(2000);
  }
}

function signIn(message) {
  const token = input({ type: "password", required: true, size: 50, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    session.token = token.value.trim();
    location.reload();
  };
  fill(header, h("h1", {}, "Sign in"));
  fill(main, card(6, "", note(message), h("form", { onsubmit }, bar(field("Token", token), h("button.primary", {}, "Sign in")))));
}

function signOut() {
  session.token = null;
  location.reload();
}

async function start() {
  if (!session.token) return signIn("The NMS made an admin's token when it first started, and an admin can make others.");
  let me;
  try {
    [me, summary] = await Promise.all([get("/me"), get("/summary")]);
  } catch (error) {
    session.token = null;
    return signIn(`That did not work: ${error.message}`);
  }
  document.body.className = me.role;
  fill(nav, links.map(({ link }) => link));
  fill(header, heading, state, about, stop, resume);
  fill(footer, h("a", { href: "docs" }, "API"), h("span.dim", {}, `${me.name}, ${me.role}`), button("Sign out", signOut, "link"));
  addEventListener("signedout", signOut);
  addEventListener("acted", hurry);
  open();
  keepFresh();
  follow();
}

// The demo's link carries the token in the fragment, which no server or log ever sees.
function takeToken() {
  if (!location.hash.startsWith("#token=")) return false;
  session.token = decodeURIComponent(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
  return true;
}

addEventListener("hashchange", () => (takeToken() ? location.reload() : open()));
takeToken();
start();
