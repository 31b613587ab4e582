// Drawing a scene's window on one of its photos. Lengths are in the pixels of the original.
import { dialog } from "./dialogs.js";
import { button, clamp, element } from "./dom.js";
import { get, pictureOf } from "./server.js";

const STEP = 0.01; // Of the photo, for each press of an arrow.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HINT =
  "Drag the window, or use the arrows. It is kept within what all the scene's shots show, and is never enlarged.";

// Answers with `{ window }`: left, top, right and bottom, or null to let ingest choose.
export async function askWindow(shot) {
  const { size, box, aspect, leastSide } = await get(`window/${shot.id}`);
  const centre = [0, 1].map((axis) => (box[axis] + box[axis + 2]) / 2);
  const outline = element("div", { className: "outline" });
  const picture = element("img", { src: pictureOf(shot, "whole"), alt: shot.name, draggable: false });
  const photo = element("div", { className: "photo", tabIndex: 0, ariaLabel: "The window" }, picture, outline);
  photo.style.setProperty("--aspect", size[0] / size[1]);

  function slider(axis, name) {
    const max = aspect ? Math.min(size[0], size[1] * aspect) : size[axis];
    const min = Math.min(max, Math.max(size[axis] / 20, aspect ? leastSide * Math.max(1, aspect) : 0));
    const input = element("input", {
      type: "range",
      step: "any",
      min,
      max,
      value: box[axis + 2] - box[axis],
      oninput: () => move(0, 0),
    });
    return element("label", {}, name, input);
  }
  const sliders = aspect ? [slider(0, "Size")] : [slider(0, "Width"), slider(1, "Height")];

  function sides() {
    const [width, height] = sliders.map((label) => label.control.valueAsNumber);
    return [width, height ?? width / aspect];
  }

  function edges() {
    const corner = (sign) => sides().map((side, axis) => Math.max(0, Math.round(centre[axis] + (sign * side) / 2)));
    return [...corner(-1), ...corner(1)];
  }

  // By shares of the photo.
  function move(...shares) {
    sides().forEach(
      (side, axis) => (centre[axis] = clamp(centre[axis] + shares[axis] * size[axis], side / 2, size[axis] - side / 2)),
    );
    const [left, top, right, bottom] = edges().map((edge, number) => (100 * edge) / size[number % 2]);
    outline.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  }

  let last;
  photo.onpointerdown = (event) => photo.setPointerCapture((last = event).pointerId);
  photo.onpointermove = (event) => {
    if (!photo.hasPointerCapture(event.pointerId)) return;
    move((event.clientX - last.clientX) / photo.clientWidth, (event.clientY - last.clientY) / photo.clientHeight);
    last = event;
  };
  photo.onkeydown = (event) => {
    if (event.key === "Enter") photo.closest("form").requestSubmit();
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    move(...ARROWS[event.key].map((sign) => sign * STEP));
  };
  move(0, 0);
  const content = (answer) => [
    photo,
    ...sliders,
    element(
      "p",
      { className: "soft" },
      HINT,
      " ",
      button("Let ingest choose", () => answer({ window: null })),
    ),
  ];
  return dialog(`Window, on ${shot.name}`, content, { verb: "Set window", submit: () => ({ window: edges() }) });
}
