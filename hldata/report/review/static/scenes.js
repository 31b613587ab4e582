// The scenes that the filters find, and the cards of those that have been looked at.
import { place, redraw } from "./place.js";
import { get, readStatus, status } from "./server.js";

// `scenes` are in order, each with the ids of its shots that match.
export const found = {
  scenes: [],
  shots: new Set(),
  numbers: new Map(),
  question: null,
  edition: null,
  revision: null,
};
const cards = new Map();
const sceneOfShot = new Map();
const asked = new Map(); // By a scene's or shot's id: the revision at which its card was asked for, and the request.

export const cardOf = (sceneId) => cards.get(sceneId);
export const cardWith = (shotId) => cards.get(sceneOfShot.get(shotId));

export const search = (text, conditions = []) =>
  get("found", [["text", text], ...conditions.map((each) => ["where", each.join("=")])]);

export async function find() {
  const question = (found.question = [place.text, place.conditions]);
  const { edition, revision } = status;
  const { scenes } = await search(...question);
  if (found.question !== question) return;
  const shots = new Set(scenes.flatMap((scene) => scene.shots));
  Object.assign(found, {
    scenes,
    shots,
    edition,
    revision,
    numbers: new Map(scenes.map((scene, number) => [scene.id, number])),
  });
  redraw();
}

function keep(card) {
  if (JSON.stringify(card) !== JSON.stringify(cards.get(card.id))) cards.set(card.id, card);
  for (const shot of card.shots) sceneOfShot.set(shot.id, card.id);
}

// Fetch the cards that are lacking or out of date. Until they come, the old ones serve.
export function load(ids, kind = "scene") {
  const wanted = ids.filter((id) => asked.get(kind + id)?.revision !== status.revision);
  if (wanted.length) {
    const request = get(
      "cards",
      wanted.map((id) => [kind, id]),
    ).then(
      (fetched) => {
        if (kind === "shot") for (const id of wanted) sceneOfShot.delete(id);
        fetched.forEach(keep);
        redraw();
      },
      () => wanted.forEach((id) => asked.delete(kind + id)), // The next look at the status tries again.
    );
    for (const id of wanted) asked.set(kind + id, { revision: status.revision, request });
  }
  return Promise.all(ids.map((id) => asked.get(kind + id).request));
}

// Catch up with the release. In a scene, the list stays as it was found, so that deciding does not reorder it.
export async function follow() {
  await readStatus();
  const isStale = found.edition !== status.edition || (!place.shot && found.revision !== status.revision);
  if (!status.trouble) await Promise.allSettled([isStale && find(), place.shot && load([place.shot], "shot")]);
  redraw();
}
