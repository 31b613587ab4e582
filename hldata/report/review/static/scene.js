// One scene: its strip of shots, the open shot, and the way from shot to shot.
import { remark, standing, summary, thumbnail } from "./card.js";
import { byId, dotted, element, path, setText, toggled, words } from "./dom.js";
import { place, update } from "./place.js";
import { verdictOf } from "./saving.js";
import { cardOf, cardWith, found, load } from "./scenes.js";
import { status } from "./server.js";
import { drawStage, hasView, preload, viewOf } from "./stage.js";

const SAID = { accept: "accepted", reject: "rejected", reference: "made reference" };
const SHOTS_AHEAD = 3;
const strip = byId("strip");
const drawn = { tiles: [], shot: null };

export const openCard = () => cardWith(place.shot);
export const openShot = () => openCard()?.shots.find((shot) => shot.id === place.shot);
const isFound = (shot) => found.shots.has(shot.id);

// The selected shots, or else the open one.
export function chosenShots() {
  const selected = openCard()?.shots.filter((shot) => place.selectedShots.includes(shot.id)) ?? [];
  return selected.length ? selected : [openShot()].filter(Boolean);
}

// The shots that are worth a look: those found, but the reference only if no other is.
function stops(card) {
  const shots = card.shots.filter(isFound);
  return shots.length > 1 ? shots.filter((shot) => shot.status !== "reference") : shots;
}

export async function openScene(number, end = 0) {
  const id = found.scenes[number]?.id;
  if (id && !cardOf(id)) await load([id]);
  const card = cardOf(id);
  if (card) update({ shot: (stops(card).at(end) ?? card.shots[0]).id, focus: number, selectedShots: [] });
}

// The open scene may no longer be among those found. Its successor then has its number.
function sceneNumber(step) {
  const own = found.numbers.get(openCard()?.id);
  return own === undefined ? place.focus + Math.min(step, 0) : own + step;
}

function beyond(step) {
  const { shots } = openCard();
  const at = shots.indexOf(openShot());
  return (step > 0 ? shots.slice(at + 1) : shots.slice(0, at).reverse()).filter(isFound);
}

export function go(step) {
  if (!openShot()) return;
  const [shot] = beyond(step);
  if (shot) update({ shot: shot.id });
  else openScene(sceneNumber(step), Math.min(step, 0));
}

function choose(shot, { shiftKey, ctrlKey, metaKey }) {
  const ids = openCard().shots.map((each) => each.id);
  const [from, to] = [ids.indexOf(place.shot), ids.indexOf(shot.id)].sort((a, b) => a - b);
  if (shiftKey) update({ selectedShots: ids.slice(from, to + 1) });
  else if (ctrlKey || metaKey)
    update({
      selectedShots: toggled(
        chosenShots().map((each) => each.id),
        shot.id,
      ),
    });
  else update({ shot: shot.id });
}

function tile(shot) {
  const said = element("small", { className: `remark ${shot.status}` }, remark(shot));
  const properties = { className: "tile", role: "option", title: shot.name, onclick: (event) => choose(shot, event) };
  return element("div", properties, thumbnail(shot), path(shot.name), said);
}

function drawStrip(card) {
  const tiles = card.shots.map((shot) => [status.edition, shot.id, standing(shot), remark(shot)].join());
  if (tiles.length !== drawn.tiles.length) strip.replaceChildren(...card.shots.map(tile));
  else
    card.shots.forEach(
      (shot, number) => tiles[number] !== drawn.tiles[number] && strip.children[number].replaceWith(tile(shot)),
    );
  card.shots.forEach((shot, number) => {
    const node = strip.children[number];
    Object.assign(node, { ariaCurrent: shot.id === place.shot, ariaSelected: place.selectedShots.includes(shot.id) });
    node.classList.toggle("dimmed", !isFound(shot));
  });
  const open = strip.querySelector("[aria-current=true]");
  if (drawn.shot !== place.shot) strip.scrollLeft = open.offsetLeft - (strip.clientWidth - open.offsetWidth) / 2;
  Object.assign(drawn, { tiles, shot: place.shot });
}

function facts(shot) {
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  return dotted(
    shot.status === "input" ? words(shot.kind ?? "unlabelled") : shot.status,
    shot.why,
    shot.glare_area && `glare ${percent(shot.glare_area)}`,
    shot.clipped_share > 0.001 && `clipped ${percent(shot.clipped_share)}`,
    shot.blur_radius && `blur ${shot.blur_radius.toFixed(1)} px`,
    shot.match && `match ${shot.match.toFixed(2)}`,
    shot.getsAnotherTarget && shot.status !== "reference" && "gets another target, so apply before you accept it",
  );
}

function drawAbout(shot) {
  const verdict = verdictOf(shot);
  const decided = dotted(SAID[verdict], ...shot.changes);
  setText("name", shot.name);
  setText("verdict", dotted(decided, shot.isWaiting && (decided ? "to apply" : "taken back, to apply")));
  byId("verdict").className = verdict ?? "";
  setText("facts", facts(shot));
  setText("message", shot.reason ? `${words(shot.reason)}: ${shot.message ?? ""}` : "");
  byId("message").className = `remark ${shot.status}`;
  for (const button of byId("views").querySelectorAll("[data-view]")) {
    Object.assign(button, {
      ariaPressed: button.dataset.view === viewOf(shot),
      disabled: !hasView(shot, button.dataset.view),
    });
  }
  byId("views").querySelector("[data-do=zoom]").ariaPressed = place.zoom > 1;
}

function loadAhead() {
  const next = sceneNumber(1);
  const following = found.scenes.slice(next, next + SHOTS_AHEAD).map((scene) => scene.id);
  load([openCard().id, ...following]);
  [...beyond(1), ...following.map(cardOf).filter(Boolean).flatMap(stops)].slice(0, SHOTS_AHEAD).forEach(preload);
}

export function drawScene() {
  const [card, shot] = [openCard(), openShot()];
  if (!shot) {
    const id = place.shot;
    return load([id], "shot").then(() => place.shot === id && !openShot() && !status.trouble && update({ shot: null }));
  }
  const number = found.numbers.get(card.id);
  place.focus = number ?? place.focus;
  setText("summary", dotted(summary(card), card.subject && `subject ${card.subject}`));
  setText(
    "position",
    number === undefined
      ? "Not among those found"
      : `Scene ${(number + 1).toLocaleString("en")} of ${found.scenes.length.toLocaleString("en")}`,
  );
  setText("selected-shots", place.selectedShots.length ? `${place.selectedShots.length} selected` : "Select");
  drawAbout(shot);
  drawStage(shot);
  drawStrip(card);
  loadAhead();
}

export const sceneActions = {
  previous: () => go(-1),
  next: () => go(1),
  previousScene: () => openScene(sceneNumber(-1)),
  nextScene: () => openScene(sceneNumber(1)),
  select: () => update({ selectedShots: toggled(place.selectedShots, place.shot) }),
  back: () => update(place.selectedShots.length ? { selectedShots: [] } : { shot: null }),
};

export const sceneKeys = {
  "ctrl+a": () =>
    update({
      selectedShots: openCard()
        .shots.filter((shot) => shot.status !== "reference")
        .map((shot) => shot.id),
    }),
};
