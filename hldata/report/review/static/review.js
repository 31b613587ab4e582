// Filters, keys and decisions.
import { byId, element, words } from "./dom.js";
import * as list from "./list.js";
import * as stage from "./stage.js";

const FILTERS = {
  status: ["All statuses", (item) => item.status],
  reason: ["All reasons", (item) => item.reason],
  kind: ["All kinds", (item) => item.kind],
  split: ["All splits", (item) => item.split],
  verdict: ["Decided or not", (item) => item.verdict ?? "undecided"],
};
const SAID = { accept: "accepted", reject: "rejected", reference: "made reference" };
const AHEAD = 3;

function complain(text) {
  Object.assign(byId("error"), { textContent: text, hidden: !text });
}

const answer = await fetch("/cases");
if (!answer.ok) complain(await answer.text());
const release = await answer.json();
const all = release.cases.map((item, number) => ({ ...item, number, stored: item.verdict, url: `/${release.edition}/${number}` }));
const decidable = all.filter((item) => item.roles.length);
const history = [];
let [shown, place, view] = [all, 0, "pair"];
let [saving, unsaved] = [Promise.resolve(), 0];

function facts(item) {
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  return [
    item.status === "input" ? words(item.kind ?? "unlabelled") : item.status,
    item.why,
    item.split,
    item.glare_area && `glare ${percent(item.glare_area)}`,
    item.clipped_share > 0.001 && `clipped ${percent(item.clipped_share)}`,
    item.blur_radius && `blur ${item.blur_radius.toFixed(1)} px`,
    item.match && `match ${item.match.toFixed(2)}`,
    item.source_file !== item.name && item.source_file,
    item.subject_id && `subject ${item.subject_id}`,
  ].filter(Boolean).join("  ·  ");
}

function render() {
  const item = shown[place];
  byId("name").textContent = item?.name ?? "";
  Object.assign(byId("verdict"), { className: item?.verdict ?? "", textContent: SAID[item?.verdict] ?? "" });
  byId("facts").textContent = item ? facts(item) : "";
  Object.assign(byId("message"), { className: item?.status, textContent: item?.reason ? `${words(item.reason)}: ${item.message ?? ""}` : "" });
  const decided = decidable.filter((each) => each.verdict).length;
  Object.assign(byId("progress"), { max: decidable.length || 1, value: decided });
  byId("count").textContent = `${decided.toLocaleString()} of ${decidable.length.toLocaleString()} decided`;
  for (const button of byId("views").querySelectorAll("[data-view]")) {
    button.ariaPressed = button.dataset.view === view;
    button.disabled = !item || !stage.offers(item, button.dataset.view);
  }
  for (const name in SAID) byId("actions").querySelector(`.${name}`).disabled = !item?.roles.length;
  document.querySelector("[data-do=undo]").disabled = !history.length;
  stage.show(item, view);
  shown.slice(place + 1, place + 1 + AHEAD).forEach((next) => stage.preload(next, view));
  list.show(shown, place, go);
}

function go(to) {
  place = Math.max(0, Math.min(shown.length - 1, to));
  render();
}

function filter() {
  const chosen = [...byId("filters").children].filter((select) => select.classList.toggle("set", select.value !== ""));
  shown = all.filter((item) => chosen.every((select) => FILTERS[select.name][1](item) === select.value));
  go(shown.findIndex((item) => !item.verdict));
}

async function send(changes) {
  const body = JSON.stringify(Object.fromEntries(changes.map(([item, verdict]) => [item.number, verdict ?? null])));
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const response = await fetch(`/${release.edition}/decisions`, options).catch(() => null);
  if (response?.ok) return changes.forEach(([item, verdict]) => (item.stored = verdict));
  const cause = response?.status === 409 ? await response.text() : "hldata review has stopped. Start it, and open its address.";
  changes.forEach(([item]) => (item.verdict = item.stored));
  complain(`Not saved: ${changes[0][0].name}. ${cause}`);
  render();
}

// Shown at once, and saved in order.
function apply(changes) {
  changes.forEach(([item, verdict]) => (item.verdict = verdict));
  complain("");
  unsaved += 1;
  byId("saved").textContent = "Saving…";
  saving = saving.then(() => send(changes)).then(() => {
    if (--unsaved === 0) byId("saved").textContent = byId("error").hidden ? `Saved for the next ${release.maker}` : "";
  });
}

function decide(verdict) {
  const item = shown[place];
  const rivals = all.filter((other) => verdict === "reference" && other !== item && other.scene_id === item.scene_id && other.verdict === verdict);
  history.push([item, ...rivals].map((each) => [each, each.verdict]));
  apply([[item, verdict], ...rivals.map((rival) => [rival, undefined])]);
  go(place + 1);
}

function undo() {
  const changes = history.pop();
  const [[item]] = changes;
  apply(changes);
  if (!shown.includes(item)) shown = shown.toSpliced(place, 0, item);
  go(shown.indexOf(item));
}

const ACTIONS = { back: () => go(place - 1), next: () => go(place + 1), zoom: stage.stepZoom, undo };
const buttons = [...document.querySelectorAll("[data-key]")];
for (const button of buttons) {
  const { view: wanted, do: action } = button.dataset;
  button.onclick = wanted ? () => ((view = wanted), render()) : ACTIONS[action] ?? (() => decide(action));
}
byId("actions").querySelector(".reference").hidden = release.maker !== "ingest";

addEventListener("keydown", (event) => {
  const [key, chord] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  const meant = chord ? { z: "u" }[key] : key;
  const button = buttons.find((each) => !each.hidden && each.dataset.key.split(" ").includes(meant));
  if (!button || event.altKey || (event.target.matches("select") && key.startsWith("arrow"))) return;
  event.preventDefault();
  if (!(event.repeat && button.dataset.do in SAID)) button.click(); // A held key decides nothing unseen.
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

for (const [name, [label, valueOf]] of Object.entries(FILTERS)) {
  const values = name === "verdict" ? ["undecided", ...Object.keys(SAID)] : [...new Set(all.map(valueOf))].filter(Boolean).sort();
  const options = values.map((value) => new Option(words(value), value));
  const select = element("select", { name, ariaLabel: label, hidden: !values.length }, new Option(label, ""), ...options);
  select.onchange = () => (select.blur(), filter());
  byId("filters").append(select);
}
byId("release").textContent = release.name;
filter();
