// Questions to the user. Each gives its answer, or null if it is cancelled.
import { cardBody } from "./card.js";
import { button, counted, element, words } from "./dom.js";
import { cardOf, load, search } from "./scenes.js";
import { get, status } from "./server.js";

const CANDIDATES = 12;
const CHOICES = { split: ["train", "val", "test"], personal_data: ["cleared"] };

// `content` is given the function that closes the dialog with an answer. Submitting the form answers with `submit`'s.
export function dialog(title, content, { verb, submit } = {}) {
  return new Promise((resolve) => {
    const node = element("dialog", { ariaLabel: title });
    const answer = (value) => {
      node.remove();
      resolve(value);
    };
    const buttons = element(
      "footer",
      {},
      button("Cancel", () => answer(null)),
      verb && element("button", { className: "primary" }, verb),
    );
    const form = element("form", {}, element("h2", {}, title), ...content(answer), buttons);
    form.onsubmit = (event) => {
      event.preventDefault();
      if (submit) answer(submit());
    };
    node.oncancel = node.onclose = () => answer(null);
    node.append(form);
    document.body.appendChild(node).showModal();
  });
}

// True at once if there is nothing to warn of. Cancel has the focus, so a hasty key costs nothing.
export async function confirmed(verb, warnings) {
  const paragraphs = [...new Set(warnings)].filter(Boolean).map((text) => element("p", {}, text));
  return !paragraphs.length || dialog(`${verb}?`, () => paragraphs, { verb, submit: () => true });
}

// Before anything is typed, the scenes that were shot just before and after `near` are offered.
export function pickScene(title, near, excluded) {
  const list = element("div", { className: "candidates" });
  const input = element("input", { type: "search", placeholder: "Search names", ariaLabel: "Search for the scene" });
  let [offered, offering] = [[], null];

  async function offer(answer) {
    const text = input.value;
    const { scenes } = await (text.trim() ? search(text) : get(`neighbours/${near.id}`));
    const ids = scenes
      .map((scene) => scene.id)
      .filter((id) => !excluded.includes(id))
      .slice(0, CANDIDATES);
    await load(ids);
    if (text !== input.value) return;
    offered = ids.map(cardOf).filter((card) => card?.subject);
    const nodes = offered.map((card) =>
      element("button", { type: "button", className: "card", onclick: () => answer(card) }, ...cardBody(card)),
    );
    list.replaceChildren(...(nodes.length ? nodes : ["No other scene has such a name."]));
  }

  return dialog(title, (answer) => {
    input.oninput = () => (offering = offer(answer));
    input.addEventListener("keydown", async (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // Or it would also press whatever gets the focus.
      await offering;
      if (offered.length === 1) answer(offered[0]);
      else list.firstElementChild?.focus();
    });
    input.oninput();
    return [input, list];
  });
}

function field(column, value) {
  if (column in CHOICES) {
    const label = (text) => text || (column === "split" ? "not pinned" : "");
    const options = ["", ...CHOICES[column]].map((text) => new Option(label(text), text, false, text === value));
    return element("label", {}, words(column), element("select", { name: column }, ...options));
  }
  const input = element(column === "transcript" ? "textarea" : "input", { name: column, value });
  const list = element("datalist", { id: `values-${column}` });
  input.setAttribute("list", list.id);
  input.onfocus = async () => {
    const { values } = await get("choices", { column });
    list.replaceChildren(...values.map(([text]) => new Option(text)));
  };
  return element("label", {}, words(column), input, list);
}

// Answers with the cells that were changed, by column. `values` are those that all the scenes share.
export function askValues(count, values) {
  const columns = [...new Set([...status.ownColumns, "transcript", "personal_data"])];
  const fields = columns.map((column) => field(column, values[column] ?? ""));
  const [title, value] = ["New column", "Its value"].map((name) =>
    element("input", { placeholder: name, ariaLabel: name }),
  );
  const hint = element(
    "p",
    { className: "soft" },
    "Saved to scenes.csv, in force at once, and published with the data. A split is pinned for the whole subject.",
  );
  const submit = () => {
    const changed = fields.map((label) => label.control).filter((input) => input.value !== (values[input.name] ?? ""));
    const cells = [
      ...changed.map((input) => [input.name, input.value]),
      ...(title.value.trim() ? [[title.value, value.value]] : []),
    ];
    return cells.length ? Object.fromEntries(cells) : null;
  };
  value.oninput = () => (title.required = Boolean(value.value));
  return dialog(`Values of ${counted(count, "scene")}`, () => [...fields, element("label", {}, title, value), hint], {
    verb: "Save",
    submit,
  });
}
