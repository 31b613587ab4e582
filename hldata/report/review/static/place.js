// Where the user is, and what can be undone. Each tab keeps its own across reloads.
export const place = {
  text: "",
  conditions: [], // Each is [column, value].
  top: 0, // How far the grid is scrolled, in cards.
  focus: 0, // The number of the scene, among those found.
  shot: null, // The id of the open shot; null in the grid.
  selectedScenes: [],
  selectedShots: [],
  view: "pair",
  zoom: 1,
  x: 0.5, // With `y`, the middle of what is in sight, as shares of the picture.
  y: 0.5,
  wipe: 0.5,
  undo: [],
};
const listeners = [];
let storedAs;

export function restorePlace(key) {
  storedAs = `hldata-review-${key}`;
  Object.assign(place, JSON.parse(sessionStorage.getItem(storedAs)));
}

export const onChange = (listener) => listeners.push(listener);
export const redraw = () => listeners.forEach((listener) => listener());

export function update(changes) {
  Object.assign(place, changes);
  redraw();
}

const store = () => storedAs && sessionStorage.setItem(storedAs, JSON.stringify(place));
addEventListener("pagehide", store);
addEventListener("visibilitychange", store);
