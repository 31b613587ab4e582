// Decisions are shown at once, saved in order, and can be undone.
import { button, counted, notify } from "./dom.js";
import { place, redraw, update } from "./place.js";
import { find, follow } from "./scenes.js";
import { post } from "./server.js";

const MOST_UNDONE = 500;
const VERDICTS = ["accept", "reject", "reference"];

// A job has an `edit` or `values`, or else applies. `shot` is where it was asked for.
const queue = [];
export const saving = { obstacle: "", hasSaved: false };

export const isSaving = () => queue.length > 0;
export const isApplying = () => queue.some((job) => job.applies);
export const canUndo = () => place.undo.length > 0 || queue.some((job) => !job.undoes && !job.applies);

export function verdictOf(shot) {
  const job = queue.findLast(({ edit }) => VERDICTS.includes(edit?.do) && edit.shots.includes(shot.id));
  return job ? job.edit.do : shot.verdict;
}

function waitFor(obstacle) {
  saving.obstacle = obstacle;
  redraw();
}

function remember(job, undoing) {
  if (!job.undoes) place.undo = [...place.undo, { ...undoing, shot: job.shot }].slice(-MOST_UNDONE);
}

async function sendEdits(jobs) {
  const results = await post(
    "edits",
    jobs.map((job) => job.edit),
    waitFor,
  );
  results.forEach(({ refused, earlier }, number) => {
    if (refused) notify(`Not saved. ${refused}`, { isError: true });
    else if (Object.keys(earlier).length) remember(jobs[number], { edit: { do: "restore", earlier } });
  });
}

async function sendValues([job]) {
  remember(job, { values: (await post("values", job.values, waitFor)).earlier });
}

function show(applied) {
  update({ text: "", conditions: [["applied", applied]], shot: null, top: 0, focus: 0 });
  find();
}

async function sendApply() {
  const { said, changed } = await post("apply", {}, waitFor);
  notify(said, { extra: changed && button(`Show the ${counted(changed, "changed shot")}`, () => show("changed")) });
}

// Edits that have queued up travel together.
function nextJobs() {
  const end = queue.findIndex((job) => !job.edit);
  return queue.slice(0, end < 0 ? queue.length : Math.max(1, end));
}

async function drain() {
  while (queue.length) {
    const jobs = nextJobs();
    try {
      await (jobs[0].edit ? sendEdits : jobs[0].values ? sendValues : sendApply)(jobs);
      saving.hasSaved = true;
    } catch (error) {
      const extra = jobs[0].applies && button("Show the decisions that wait", () => show("waiting"));
      notify(`${jobs[0].applies ? "Not applied" : "Not saved"}. ${error.message}`, { isError: true, extra });
      place.undo.push(...jobs.filter((job) => job.undoes).reverse());
      saving.hasSaved = false;
    }
    saving.obstacle = "";
    await follow();
    queue.splice(0, jobs.length);
    redraw();
  }
}

let drained = Promise.resolve();

function enqueue(job) {
  if (queue.push(job) === 1) drained = drain();
  redraw();
}

export const saveEdit = (edit) => enqueue({ edit, shot: place.shot });

export function saveValues(values) {
  notify(""); // Or the refusal of an earlier try would seem to be of this one.
  enqueue({ values, shot: place.shot });
}

export function apply() {
  notify("");
  enqueue({ applies: true });
}

// Goes back to where the decision was made.
export async function undo() {
  await drained;
  const job = place.undo.pop();
  if (!job) return;
  update({ shot: job.shot, selectedShots: [] });
  enqueue({ ...job, undoes: true });
}

addEventListener("beforeunload", (event) => queue.some((job) => !job.applies) && event.preventDefault());
