// Small pictures. Those that are wanted together are fetched together, and the latest are kept.
import { element } from "./dom.js";
import { post, status } from "./server.js";

const [AT_ONCE, KEPT] = [100, 2000];
const sources = new Map(); // Each is the promise of a picture's address, or of null.
const wanted = [];

async function fetchWanted() {
  while (wanted.length) {
    const batch = wanted.splice(0, AT_ONCE);
    const names = batch.map((each) => each.name);
    const addresses = await post("thumbnails", names).catch(() => []);
    batch.forEach((each, number) => each.resolve(addresses[number]));
  }
}

function sourceOf(name) {
  const key = [status.edition, ...name].join();
  if (!sources.has(key)) {
    const source = new Promise((resolve) => wanted.push({ name, resolve }) === 1 && queueMicrotask(fetchWanted));
    source.then((address) => address || sources.delete(key));
    sources.set(key, source);
    if (sources.size > KEPT) sources.delete(sources.keys().next().value);
  }
  return sources.get(key);
}

export function smallPicture(shot, role) {
  const picture = element("img", { alt: "", draggable: false });
  sourceOf([shot.id, role]).then((address) => address && (picture.src = address));
  return picture;
}
