// Talking to hldata review. It may be busy, or be restarted, at any moment.
const RETRY_MS = 500;
const LOCKED = 423;

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// A refusal that waiting does not mend. Its message is for the user.
export class Refusal extends Error {}

// What the server last said of the release. `trouble` is why it can't be asked now.
export const status = {};

async function ask(address, options) {
  const response = await fetch(address, options);
  if (response.ok) return response.json();
  throw new (response.status === LOCKED ? Error : Refusal)(await response.text());
}

const reason = (error) =>
  error instanceof TypeError ? "hldata review does not answer. Start it again, and this page goes on." : error.message;

export async function readStatus() {
  try {
    const now = await ask("/status");
    if (status.key && now.key !== status.key) return location.reload();
    Object.assign(status, now, { trouble: "" });
  } catch (error) {
    status.trouble = reason(error);
  }
}

export const get = (name, query = []) => ask(`/${status.key}/${name}?${new URLSearchParams(query)}`);

// Tries until the server takes or refuses it, and tells `onWait` why it waits.
export async function post(name, body, onWait = () => {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  for (;;) {
    try {
      return await ask(`/${status.key}/${name}`, options);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      onWait(reason(error));
      await pause(RETRY_MS);
    }
  }
}

export const pictureOf = (shot, name) => `/${status.key}/pictures/${shot.id}/${name}?${status.edition}`;
