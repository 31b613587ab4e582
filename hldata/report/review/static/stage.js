// The pictures of one shot, in one of the views. The zoom and its spot hold across views and shots.
import { byId, clamp, element } from "./dom.js";
import { place, update } from "./place.js";
import { pictureOf } from "./server.js";

// Each panel is its layers, lowest first.
const VIEWS = {
  pair: [["shot"], ["other"]],
  flicker: [["shot", "other"]],
  wipe: [["shot", "other"]],
  difference: [["difference"]],
  mask: [["mask"]],
  dark: [["dark-shot"], ["dark-other"]],
};
const NEEDS = { difference: "other", "dark-shot": "shot", "dark-other": "other" };
const MOST_ZOOM = 16;
const [PAN_STEP, WIPE_STEP] = [0.15, 0.05]; // Shares of what is in sight.
const KEPT_IMAGES = 24;
const stage = byId("stage");
const images = new Map();
let [shown, pointer] = ["", null];

const possible = (shot, view) =>
  VIEWS[view].filter((layers) => layers.every((layer) => shot.captions[NEEDS[layer] ?? layer]));
export const hasView = (shot, view) => possible(shot, view).length > 0;
export const viewOf = (shot) => (hasView(shot, place.view) ? place.view : "pair");

function caption({ captions }, view, [layer]) {
  const { shot, other } = captions;
  if (view === "dark") return `Dark channel. ${captions[NEEDS[layer]]}`;
  return (
    {
      flicker: `In turn: ${shot} | ${other}`,
      wipe: `${shot} | ${other}`,
      difference: `Difference, times 4: ${shot} | ${other}`,
    }[view] ?? captions[layer]
  );
}

// The latest images are kept decoded, so that the next shot needs no request.
function image(shot, layer) {
  const src = pictureOf(shot, layer);
  const made = images.get(src) ?? element("img", { src, alt: layer, draggable: false, onerror: () => forget(src) });
  images.delete(src);
  images.set(src, made);
  if (images.size > KEPT_IMAGES) images.delete(images.keys().next().value);
  return made;
}

function forget(src) {
  images.delete(src);
  if (shown.includes(src)) shown = "";
}

export function preload(shot) {
  for (const layer of possible(shot, viewOf(shot)).flat()) image(shot, layer);
}

function figure(shot, view, layers) {
  const pictures = layers.map((layer) => image(shot, layer));
  const frame = element("div", { className: "frame" }, ...pictures.map((picture) => element("div", {}, picture)));
  const [lowest] = pictures;
  lowest.onload = () => frame.style.setProperty("--aspect", lowest.naturalWidth / lowest.naturalHeight);
  if (lowest.naturalWidth) lowest.onload();
  return element("figure", {}, frame, element("figcaption", {}, caption(shot, view, layers)));
}

export function drawStage(shot) {
  const view = viewOf(shot);
  const panels = possible(shot, view);
  const wanted = [
    view,
    ...Object.values(shot.captions),
    ...panels.flat().map((layer) => pictureOf(shot, layer)),
  ].join();
  if (wanted !== shown) {
    shown = wanted;
    const figures = panels.map((layers) => figure(shot, view, layers));
    stage.replaceChildren(...(figures.length ? figures : [element("p", {}, "There is no picture of this file.")]));
  }
  stage.className = place.zoom > 1 ? `${view} zoomed` : view;
  for (const name of ["zoom", "x", "y", "wipe"]) stage.style.setProperty(`--${name}`, place[name]);
}

function look(zoom, x, y) {
  const margin = 0.5 / zoom;
  update({ zoom, x: clamp(x, margin, 1 - margin), y: clamp(y, margin, 1 - margin) });
}

// What lies under the pointer stays there.
function zoomTo(wanted) {
  const zoom = clamp(wanted, 1, MOST_ZOOM);
  const [across, down] = (pointer ?? [0.5, 0.5]).map((share) => (share - 0.5) * (1 / place.zoom - 1 / zoom));
  look(zoom, place.x + across, place.y + down);
}

const pan = (across, down) => look(place.zoom, place.x + across / place.zoom, place.y + down / place.zoom);
const wipeBy = (step) => update({ view: "wipe", wipe: clamp(place.wipe + step, 0, 1) });
export const stepZoom = () => zoomTo(place.zoom < 2 ? 2 : place.zoom < 4 ? 4 : 1);

export const stageKeys = {
  "shift+arrowleft": () => pan(-PAN_STEP, 0),
  "shift+arrowright": () => pan(PAN_STEP, 0),
  "shift+arrowup": () => pan(0, -PAN_STEP),
  "shift+arrowdown": () => pan(0, PAN_STEP),
  ",": () => wipeBy(-WIPE_STEP),
  ".": () => wipeBy(WIPE_STEP),
  "+": () => zoomTo(place.zoom * 2),
  "-": () => zoomTo(place.zoom / 2),
};

function track({ target, clientX, clientY }) {
  const box = target.closest(".frame")?.getBoundingClientRect();
  pointer = box ? [(clientX - box.left) / box.width, (clientY - box.top) / box.height] : null;
}

// Dragging moves the wipe where there is one, and otherwise, or with Shift, pans.
function drag(event) {
  const before = pointer;
  track(event);
  if (!event.buttons || !pointer) return;
  if (stage.classList.contains("wipe") && !event.shiftKey) update({ wipe: clamp(pointer[0], 0, 1) });
  else if (before && event.type === "pointermove") pan(before[0] - pointer[0], before[1] - pointer[1]);
}

stage.onpointerdown = (event) => {
  event.target.closest(".frame")?.setPointerCapture(event.pointerId);
  drag(event);
};
stage.onpointermove = drag;
stage.onpointerleave = () => (pointer = null);
stage.onwheel = (event) => {
  event.preventDefault();
  track(event);
  zoomTo(place.zoom * Math.exp(-event.deltaY / 400));
};
