// The page: the grid of scenes or one scene, under a header that says what is saved.
import { decide, isDeciding, isDecision, isPossible } from "./decide.js";
import { byId, counted, notify, setText } from "./dom.js";
import { drawFilters } from "./filters.js";
import { drawGrid, focusOn, gridActions, gridKeys } from "./grid.js";
import { listen } from "./keys.js";
import { onChange, place, restorePlace, update } from "./place.js";
import { apply, canUndo, isApplying, isSaving, saving, undo } from "./saving.js";
import { drawScene, sceneActions, sceneKeys } from "./scene.js";
import { follow } from "./scenes.js";
import { pause, readStatus, status } from "./server.js";
import { stageKeys, stepZoom } from "./stage.js";

const FOLLOW_MS = 1000;
const ACTIONS = { ...gridActions, ...sceneActions, zoom: stepZoom, undo, apply };
const buttons = [...document.querySelectorAll("[data-do]")];
const buttonOf = (name) => buttons.find((each) => each.dataset.do === name);

function drawTrouble() {
  const troubles = [
    status.trouble || (saving.obstacle && `Waiting to save. ${saving.obstacle}`),
    ...(status.problems ?? []),
  ];
  setText("trouble", troubles.filter(Boolean).join(" "));
  byId("trouble").hidden = !troubles.some(Boolean);
}

function drawHeader() {
  const isBusy = isApplying() || status.isApplying;
  setText("release", status.name);
  setText("decided", `${status.decided.toLocaleString("en")} of ${counted(status.shots, "shot")} decided`);
  setText("saved", isSaving() ? (isBusy ? "Applying…" : "Saving…") : saving.hasSaved ? "Saved" : "");
  buttonOf("undo").disabled = !canUndo();
  buttonOf("apply").textContent = isBusy
    ? "Applying…"
    : status.waiting
      ? `Apply ${counted(status.waiting, "decision")}`
      : "Apply";
  buttonOf("apply").disabled = isBusy || !(status.waiting || isSaving());
  document.body.classList.toggle("fixed", !status.isIngested);
}

// A scene is an entry in the browser's history, so that Back leads to the grid.
function switchView(isInScene) {
  const wasInScene = !byId("scene").hidden;
  byId("scenes").hidden = isInScene;
  byId("scene").hidden = !isInScene;
  if (isInScene && !history.state) history.pushState("scene", "");
  if (wasInScene && !isInScene) {
    focusOn(place.focus);
    follow();
  }
}

function draw() {
  switchView(Boolean(place.shot));
  drawHeader();
  drawTrouble();
  if (place.shot) drawScene();
  else {
    drawFilters();
    drawGrid();
  }
  for (const each of buttons) if (isDecision(each.dataset.do)) each.disabled = !isPossible(each.dataset.do);
}

async function keepFollowing() {
  for (;;) {
    await follow();
    await pause(FOLLOW_MS);
  }
}

await readStatus();
while (!status.key) {
  drawTrouble();
  await pause(FOLLOW_MS);
  await readStatus();
}
restorePlace(status.key);
onChange(draw);
for (const each of buttons) each.onclick = ACTIONS[each.dataset.do] ?? (() => decide(each.dataset.do));
for (const each of document.querySelectorAll("[data-view]")) each.onclick = () => update({ view: each.dataset.view });
listen(() => (place.shot ? { ...sceneKeys, ...stageKeys } : gridKeys), isDeciding);
addEventListener("popstate", () => update({ shot: null, selectedShots: [] }));
addEventListener("unhandledrejection", ({ reason }) => notify(reason.message, { isError: true }));
document.title = `${status.name} · hldata review`;
keepFollowing();
