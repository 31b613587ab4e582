// The pictures of one case, in one of the views.
import { byId, element } from "./dom.js";

// Each panel is a caption and its layers, lowest first.
const VIEWS = {
  pair: [["Input", "input"], ["Target", "target"]],
  flicker: [["Input and target in turn", "input", "target"]],
  wipe: [["Input | target", "input", "target"]],
  difference: [["Input less target, times 4", "difference"]],
  mask: [["Glare mask", "mask"]],
  dark: [["Dark channel of the input", "dark-input"], ["Of the target", "dark-target"]],
};
const NEEDS = { target: "target", difference: "target", "dark-target": "target", mask: "mask" };
const MOST_ZOOM = 16;
const stage = byId("stage");
let zoom = 1;

const possible = (item, view) => VIEWS[view].filter(([, ...layers]) => layers.every((layer) => item.roles.includes(NEEDS[layer] ?? "input")));
export const offers = (item, view) => possible(item, view).length > 0;
const panels = (item, view) => possible(item, offers(item, view) ? view : "pair");

function layer(item, name) {
  const image = element("img", { src: `${item.url}/${name}`, alt: name, draggable: false, decoding: "sync" });
  image.onload = () => image.isConnected && stage.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  return element("div", {}, image);
}

export function show(item, view) {
  stage.classList.remove(...Object.keys(VIEWS));
  stage.classList.add(view);
  const figures = (item ? panels(item, view) : []).map(([caption, ...layers]) => {
    const said = item.status === "input" ? caption : caption.replace(/target/i, "reference, not aligned").replace("Input", "Shot");
    const frame = element("div", { className: "frame" }, ...layers.map((name) => layer(item, name)));
    return element("figure", {}, frame, element("figcaption", {}, said[0].toUpperCase() + said.slice(1)));
  });
  const nothing = element("p", {}, item ? "There is no picture of this file." : "Nothing matches these filters.");
  stage.replaceChildren(...(figures.length ? figures : [nothing]));
}

export function preload(item, view) {
  for (const [, ...layers] of panels(item, view)) for (const name of layers) new Image().src = `${item.url}/${name}`;
}

function setZoom(value) {
  zoom = Math.min(MOST_ZOOM, Math.max(1, value));
  stage.style.setProperty("--zoom", zoom);
  stage.classList.toggle("zoomed", zoom > 1);
  document.querySelector("[data-do=zoom]").ariaPressed = zoom > 1;
}

export const stepZoom = () => setZoom(zoom < 2 ? 2 : zoom < 4 ? 4 : 1);

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  setZoom(zoom * Math.exp(-event.deltaY / 400));
}, { passive: false });

stage.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  const box = target.closest(".frame")?.getBoundingClientRect();
  if (!box) return;
  stage.style.setProperty("--x", `${(100 * (clientX - box.left)) / box.width}%`);
  stage.style.setProperty("--y", `${(100 * (clientY - box.top)) / box.height}%`);
});
