// A scene and its shots in small, for the grid, the strip and the choice of a scene.
import { counted, dotted, element, path, words } from "./dom.js";
import { verdictOf } from "./saving.js";
import { smallPicture } from "./thumbnails.js";

const MARKS = { accept: "✓", reject: "✕", reference: "★", rejected: "✕", input: "" };
const SHOWN = 4; // Shots beside a card's cover.

// What the user has decided, or else what ingest has.
export const standing = (shot) => verdictOf(shot) ?? shot.status;

export function remark(shot) {
  const kind = shot.status === "input" ? (shot.kind ?? "unlabelled") : shot.status;
  return shot.changes[0] ?? words(shot.reason ?? (shot.why || kind));
}

export function thumbnail(shot, role = "input") {
  const picture = shot.captions.shot && smallPicture(shot, role);
  const state = role === "target" ? "input" : standing(shot);
  const mark = element(
    "i",
    { className: verdictOf(shot) ? "decided" : "" },
    shot.changes.length && shot.isWaiting ? `${MARKS[state]}→` : MARKS[state],
  );
  return element("span", { className: `thumbnail ${state}`, title: `${shot.name}: ${remark(shot)}` }, picture, mark);
}

export function summary(card) {
  const rejected = card.shots.filter((shot) => ["reject", "rejected"].includes(standing(shot))).length;
  const target = card.target === "fused" && "fused";
  const { split, source, ...own } = card.values;
  const values = Object.entries(own).map(([column, value]) => `${words(column)}: ${value}`);
  const arriving = card.arriving && `${card.arriving} to move in`;
  return dotted(
    card.target ? counted(card.pairs, "pair") : "no pairs",
    target,
    rejected && `${rejected} rejected`,
    arriving,
    split,
    ...values,
  );
}

// `isFound` tells the shots that match the filters, which come first.
export function cardBody(card, isFound = () => true) {
  const [first] = card.shots;
  const hasOwnCover = first.status !== "reference" && card.target;
  const cover = hasOwnCover
    ? thumbnail(
        card.shots.find((shot) => shot.captions.mask),
        "target",
      )
    : thumbnail(first);
  const others = card.shots.slice(hasOwnCover ? 0 : 1).sort((a, b) => isFound(b) - isFound(a));
  const small = others.slice(0, SHOWN).map((shot) => thumbnail(shot));
  small.forEach((node, number) => node.classList.toggle("dimmed", !isFound(others[number])));
  if (others.length > SHOWN) small.at(-1).append(element("b", {}, `+${others.length - SHOWN}`));
  const doubtful = [...others, first].find((shot) => shot.reason || shot.why || shot.changes.length);
  return [
    element("span", { className: "pictures" }, cover, ...small),
    path(card.name),
    element("small", { className: "soft" }, summary(card)),
    element("small", { className: `remark ${doubtful?.status}` }, doubtful && remark(doubtful)),
  ];
}
