// What the buttons that decide do, to the chosen shots or scenes. What one would cost is shown first.
import { askValues, confirmed, pickScene } from "./dialogs.js";
import { counted } from "./dom.js";
import { chosenScenes } from "./grid.js";
import { place, update } from "./place.js";
import { saveEdit, saveValues } from "./saving.js";
import { chosenShots, go, openCard } from "./scene.js";
import { cardOf, load } from "./scenes.js";
import { askWindow } from "./window.js";

const VERBS = {
  accept: "Accept",
  reject: "Reject",
  reference: "Make reference",
  clear: "Clear",
  move: "Move",
  split: "Split off",
};
const CARDS_AT_ONCE = 200; // In one address.

const offering = (name) => chosenShots().filter((shot) => shot.offers.includes(name));
const sceneIds = () =>
  (place.shot ? [openCard()?.id] : chosenScenes()).filter((id) => id && cardOf(id)?.subject !== null);

// A window is best drawn on a shot that is released, since it is known where the present one lies there.
function windowShot() {
  const shots = [...chosenShots(), ...(openCard()?.shots ?? [])].filter((shot) => shot.offers.includes("window"));
  return (
    shots.find((shot) => shot.changes.includes("window")) ?? shots.find((shot) => shot.status === "input") ?? shots[0]
  );
}

export function isPossible(name) {
  if (name === "reference" && chosenShots().length > 1) return false;
  if (name in VERBS) return offering(name).length > 0;
  return name === "window" ? Boolean(windowShot()) : sceneIds().length > 0;
}

async function edit(name, extra = {}, warning = "") {
  const shots = offering(name);
  const costs = [...shots.map((shot) => shot.costs[name]), warning].filter(Boolean);
  if (costs.length && !(await confirmed(VERBS[name], costs))) return false;
  saveEdit({ do: name, shots: shots.map((shot) => shot.id), ...extra });
  update({ selectedShots: [] });
  return true;
}

async function judge(verdict) {
  const isOfOne = !place.selectedShots.length;
  if ((await edit(verdict)) && isOfOne) go(1);
}

// A shot that pairs with both scenes would show that they are of one subject.
function riskOfLeak(from, to) {
  const isPaired = (shot) => shot.captions.mask || (shot.status === "reference" && from.pairs);
  if (from.values.split === to.values.split || !offering("move").some(isPaired)) return "";
  return (
    `What you move is paired with its scene in ${from.values.split}, and goes to one in ${to.values.split}. ` +
    "If both scenes show one subject, merge them or mark them as the same subject, or it will leak between the splits."
  );
}

async function move() {
  const card = await pickScene(`Move ${counted(offering("move").length, "shot")} to…`, openCard(), [openCard().id]);
  if (card) edit("move", { to: card.shots[0].id }, riskOfLeak(openCard(), card));
}

async function cardsOf(ids) {
  for (let start = 0; start < ids.length; start += CARDS_AT_ONCE) await load(ids.slice(start, start + CARDS_AT_ONCE));
  return ids.map(cardOf).filter(Boolean);
}

function costsOfJoining(name, cards) {
  const splits = [...new Set(cards.map((card) => card.values.split))];
  const areSeveral = new Set(cards.map((card) => card.subject)).size > 1;
  const pinned = cards.find((card) => card.pin && card.pin !== "train");
  const outcome = pinned
    ? `and ${pinned.name} is pinned to ${pinned.pin}. Apply will refuse until they are all pinned to one split.`
    : "so the subject goes to train.";
  return [
    areSeveral && "They become one subject. Once that is applied, it can't be taken back.",
    splits.length > 1 && `They are in ${splits.join(" and ")}, ${outcome}`,
    name === "merge" &&
      `The shots of ${counted(cards.length, "scene")} get one reference. Any that do not line up with it are rejected.`,
  ];
}

// Several selected scenes join the first. A single one joins the scene that is picked.
async function join(name, verb, question) {
  const own = await cardsOf(sceneIds());
  const [host, ...guests] = own.length > 1 ? own : [await pickScene(question, own[0], [own[0].id]), ...own];
  if (!host || !(await confirmed(verb, costsOfJoining(name, [host, ...guests])))) return;
  saveEdit({ do: name, shots: guests.map((card) => card.shots[0].id), to: host.shots[0].id });
  update({ selectedScenes: [] });
}

async function frame() {
  const shot = windowShot();
  const answer = await askWindow(shot);
  if (answer) saveEdit({ do: "window", shots: [shot.id], ...answer });
}

async function describe() {
  const ids = sceneIds();
  const cards = ids.length > CARDS_AT_ONCE ? [] : await cardsOf(ids);
  // A split that is only drawn is no value of the sheet, and choosing it pins it.
  const [first = {}, ...others] = cards.map((card) => ({ ...card.values, split: card.pin }));
  const shared = Object.entries(first).filter(([column, text]) => others.every((values) => values[column] === text));
  const cells = await askValues(ids.length, Object.fromEntries(shared));
  if (cells) saveValues(Object.fromEntries(ids.map((id) => [id, cells])));
}

let isAsking = false;

// From a decision's key until its last dialog has closed, other keys are not for the page.
export const isDeciding = () => isAsking;

export async function decide(name) {
  isAsking = true;
  try {
    await DECISIONS[name]();
  } finally {
    isAsking = false;
  }
}

export const isDecision = (name) => name in DECISIONS;

const DECISIONS = {
  accept: () => judge("accept"),
  reject: () => judge("reject"),
  reference: () => judge("reference"),
  clear: () => edit("clear"),
  move,
  split: () => edit("split"),
  merge: () => join("merge", "Merge", "Merge this scene into…"),
  same: () => join("same", "Mark as one subject", "This scene shows the same subject as…"),
  window: frame,
  describe,
};
