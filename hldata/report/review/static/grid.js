// The grid of scenes. Only the cards in sight exist, so its length costs nothing.
import { cardBody } from "./card.js";
import { byId, clamp, counted, element, setText, toggled } from "./dom.js";
import { place, update } from "./place.js";
import { openScene } from "./scene.js";
import { cardOf, found, load } from "./scenes.js";
import { status } from "./server.js";

const [LEAST_WIDTH, HEIGHT] = [330, 216]; // Of a card with its gap, in pixels.
const [grid, cards] = [byId("grid"), byId("cards")];
const drawn = new Map();

const columns = () => Math.max(1, Math.floor(cards.clientWidth / LEAST_WIDTH));
const select = (id) => update({ selectedScenes: toggled(place.selectedScenes, id), focus: found.numbers.get(id) });

function node(card) {
  const box = element("input", { type: "checkbox", ariaLabel: `Select ${card.name}`, tabIndex: -1 });
  const body = cardBody(card, (shot) => found.shots.has(shot.id));
  const made = element("div", { className: "card", role: "listitem" }, box, ...body);
  made.onclick = (event) => {
    if (event.target === box || event.ctrlKey || event.metaKey) select(card.id);
    else openScene(found.numbers.get(card.id));
    grid.focus();
  };
  return made;
}

export function drawGrid() {
  const across = columns();
  cards.style.height = `${Math.ceil(found.scenes.length / across) * HEIGHT}px`;
  if (found.edition && Math.abs(grid.scrollTop - (place.top / across) * HEIGHT) > 1)
    grid.scrollTop = (place.top / across) * HEIGHT;
  const first = Math.floor(grid.scrollTop / HEIGHT) * across;
  const last = Math.ceil((grid.scrollTop + grid.clientHeight) / HEIGHT) * across;
  load(found.scenes.slice(first, last + 2 * across).map((scene) => scene.id));
  const inSight = found.scenes
    .slice(first, last)
    .map((scene) => cardOf(scene.id))
    .filter(Boolean);
  for (const [card, { made, shots }] of drawn) {
    if (inSight.includes(card) && shots === found.shots) continue;
    drawn.delete(card);
    made.remove();
  }
  for (const card of inSight) {
    if (!drawn.has(card)) drawn.set(card, { made: cards.appendChild(node(card)), shots: found.shots });
    const [{ made }, number] = [drawn.get(card), found.numbers.get(card.id)];
    const [row, column] = [Math.floor(number / across), number % across];
    Object.assign(made.style, {
      top: `${row * HEIGHT}px`,
      left: `${(100 * column) / across}%`,
      width: `calc(${100 / across}% - 10px)`,
    });
    made.ariaCurrent = number === place.focus;
    made.firstChild.checked = place.selectedScenes.includes(card.id);
  }
  const isFiltered = found.shots.size < status.shots;
  const scenes = isFiltered
    ? `${found.scenes.length.toLocaleString("en")} of ${counted(status.scenes, "scene")}`
    : counted(status.scenes, "scene");
  setText("count", found.edition ? `${scenes}, ${counted(found.shots.size, "shot")}` : "");
  grid.classList.toggle("empty", Boolean(found.edition) && !found.scenes.length);
  setText("selected-scenes", `${place.selectedScenes.length} selected ✕`);
  byId("selected-scenes").hidden = !place.selectedScenes.length;
}

// Scroll no more than is needed to have the focused card in sight.
export function focusOn(number) {
  const [focus, across] = [clamp(number, 0, found.scenes.length - 1), columns()];
  const row = Math.floor(focus / across);
  const rowsInSight = Math.max(1, grid.clientHeight / HEIGHT);
  update({ focus, top: across * clamp(place.top / across, row + 1 - rowsInSight, row) });
}

// The ids of the selected scenes, or else of the focused one.
export function chosenScenes() {
  const focused = found.scenes[place.focus];
  return place.selectedScenes.length ? place.selectedScenes : focused ? [focused.id] : [];
}

export const gridActions = {
  openFocused: () => openScene(place.focus),
  selectFocused: () => found.scenes[place.focus] && select(found.scenes[place.focus].id),
  leaveSelection: () => update({ selectedScenes: [] }),
};

export const gridKeys = {
  arrowleft: () => focusOn(place.focus - 1),
  arrowright: () => focusOn(place.focus + 1),
  arrowup: () => focusOn(place.focus - columns()),
  arrowdown: () => focusOn(place.focus + columns()),
  home: () => focusOn(0),
  end: () => focusOn(Infinity),
  "ctrl+a": () => update({ selectedScenes: found.scenes.map((scene) => scene.id) }),
  "/": () => byId("search").select(),
};

grid.addEventListener("scroll", () => place.shot || update({ top: (grid.scrollTop / HEIGHT) * columns() }));
new ResizeObserver(() => grid.clientHeight && drawGrid()).observe(grid);
