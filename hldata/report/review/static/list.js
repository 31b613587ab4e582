// The queue. Only the rows in sight exist, so its length costs nothing.
import { byId, element, words } from "./dom.js";

const HEIGHT = 60;
const MARKS = { accept: "✓", reject: "✕", reference: "★" };
const [queue, rows] = [byId("queue"), byId("rows")];
const drawn = new Map();
let [items, current, choose] = [[], -1, () => {}];

function row(item) {
  const picture = item.roles.length ? element("img", { src: `${item.url}/thumbnail`, alt: "" }) : element("span", { className: "blank" });
  const remarks = item.status === "input" ? [item.kind ?? "unlabelled", item.why ?? item.reason] : [item.status, item.reason];
  const remark = element("small", { className: item.status }, words(remarks.filter(Boolean).join(" · ")));
  return element("div", { className: "row", title: item.name }, picture, element("b", {}, item.name.split("/").at(-1)), remark, element("i"));
}

function draw() {
  const first = Math.max(0, Math.floor(queue.scrollTop / HEIGHT) - 2);
  const inSight = items.slice(first, first + Math.ceil(queue.clientHeight / HEIGHT) + 5);
  for (const [item, node] of drawn) if (!inSight.includes(item)) drawn.delete(item), node.remove();
  inSight.forEach((item, offset) => {
    if (!drawn.has(item)) drawn.set(item, rows.appendChild(row(item)));
    const [node, place] = [drawn.get(item), first + offset];
    node.style.top = `${place * HEIGHT}px`;
    Object.assign(node, { ariaCurrent: place === current, onclick: () => choose(place) });
    Object.assign(node.lastChild, { className: item.verdict ?? "", textContent: MARKS[item.verdict] ?? "" });
  });
}

export function show(shown, place, onChoose) {
  [items, current, choose] = [shown, place, onChoose];
  rows.style.height = `${items.length * HEIGHT}px`;
  const [least, most] = [(place + 3) * HEIGHT - queue.clientHeight, (place - 1) * HEIGHT];
  queue.scrollTop = Math.min(most, Math.max(least, queue.scrollTop));
  draw();
}

queue.addEventListener("scroll", draw);
addEventListener("resize", draw);
