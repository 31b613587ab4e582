// The search, and the conditions on columns.
import { button, byId, element, words } from "./dom.js";
import { place, update } from "./place.js";
import { find } from "./scenes.js";
import { get, status } from "./server.js";

const [search, column, value] = [byId("search"), byId("column"), byId("value")];
const shown = { columns: "", conditions: null };

function filter(changes) {
  update({ ...changes, top: 0, focus: 0, selectedScenes: [] });
  find();
}

const label = (text) => text || "(empty)";

// A control has one condition of its own, which it replaces as its value changes.
function setterFor(name) {
  let own = null;
  return (text) => {
    const others = place.conditions.filter((each) => each !== own && !(each[0] === name && each[1] === text));
    own = text === null ? null : [name, text];
    filter({ conditions: own ? [...others, own] : others });
  };
}

async function offerValues() {
  const name = column.value;
  value.replaceChildren();
  if (!name) return;
  const { values, areAll, isNumber } = await get("choices", { column: name });
  if (column.value !== name) return;
  const set = setterFor(name);
  const options = values.map(([text, count]) => new Option(`${label(text)} (${count.toLocaleString("en")})`, text));
  const control = areAll
    ? element("select", {}, new Option("Any", "\n"), ...options)
    : element("input", { placeholder: isNumber ? "such as > 0.1" : "Type a value" });
  control.ariaLabel = `Value of ${words(name)}`;
  control.onchange = () => set(control.value === (areAll ? "\n" : "") ? null : control.value);
  control.setAttribute("list", "common");
  value.replaceChildren(control, areAll ? "" : element("datalist", { id: "common" }, ...options));
}

function chip(condition) {
  const remove = () => {
    filter({ conditions: place.conditions.filter((each) => each !== condition) });
    column.value = "";
    offerValues();
  };
  return button(`${words(condition[0])}: ${label(condition[1])} ✕`, remove, {
    className: "chip",
    title: "Take this filter off",
  });
}

export function drawFilters() {
  if (search.value !== place.text) search.value = place.text;
  if (shown.columns !== status.columns.join()) {
    shown.columns = status.columns.join();
    column.replaceChildren(
      new Option("Filter by…", ""),
      ...status.columns.map((name) => new Option(words(name), name)),
    );
    value.replaceChildren();
  }
  if (shown.conditions !== place.conditions) {
    shown.conditions = place.conditions;
    byId("conditions").replaceChildren(...place.conditions.map(chip));
  }
}

search.oninput = () => filter({ text: search.value });
column.onchange = offerValues;
