// Keeps the editor's text on the server. Every change is sent as soon as the last has arrived,
// so that what the page calls kept is on disk. Each tab has a draft of its own.

import { call, messageOf } from "./api";

/** A browser refuses a request that is to outlive the page if it is over 64 kB. */
const KEEPALIVE_LENGTH = 10_000;
const RETRY_MILLISECONDS = 2000;
const STRANDED = "draft ";

export const EDITOR = String(Math.random());

/** A reload makes a new editor, since a copy of the tab would share any name that outlasted it. */
export const lastEditor = (scenario: string): string | null =>
  sessionStorage.getItem(`editor ${scenario}`);

let queue: Promise<unknown> = Promise.resolve();

/**
 * The editor's calls go one at a time, even after it is closed. So no text overtakes a newer one,
 * and an editor that is opened again reads what the last one wrote.
 */
export function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
  const result = queue.then(work);
  queue = result.catch(() => undefined);
  return result;
}

interface Change {
  scenario: string;
  editor: string;
  /** With none, the draft is forgotten. */
  text?: string;
  /** The draft that this one has grown from. */
  replaces?: string;
}

/** The newest change to each scenario that the server does not have yet. */
export const unsent = new Map<string, Change>();

addEventListener("beforeunload", (event) => {
  for (const change of unsent.values())
    if (JSON.stringify(change).length > KEEPALIVE_LENGTH) event.preventDefault();
    else call("draft", change, true).catch(() => undefined);
});

// A server that is started again has a new token, so what it missed comes by way of the browser.
for (const [key, change] of Object.entries<string>(localStorage))
  if (key.startsWith(STRANDED))
    void inTurn(async () => {
      await call("draft", JSON.parse(change) as Change);
      localStorage.removeItem(key);
    }).catch(() => undefined);

export interface Keeping {
  kept: boolean;
  error?: string;
}

function send(change: Change, report: (state: Keeping) => void): void {
  const isNewest = (): boolean => unsent.get(change.scenario) === change;
  const key = `${STRANDED}${EDITOR} ${change.scenario}`;
  inTurn(async () => {
    if (isNewest()) await call("draft", change);
    if (!isNewest()) return;
    unsent.delete(change.scenario);
    localStorage.removeItem(key);
    report({ kept: true });
  }).catch((error: unknown) => {
    report({ kept: false, error: `The draft has not been kept yet. ${messageOf(error)}` });
    setTimeout(() => send(change, report), RETRY_MILLISECONDS);
    localStorage.setItem(key, JSON.stringify(change));
  });
}

export function keepDraft(
  { scenario, text, replaces }: Omit<Change, "editor">,
  report: (state: Keeping) => void,
): void {
  const change = {
    scenario,
    editor: EDITOR,
    text,
    replaces: replaces ?? unsent.get(scenario)?.replaces,
  };
  unsent.set(scenario, change);
  sessionStorage.setItem(`editor ${scenario}`, EDITOR);
  report({ kept: false });
  send(change, report);
}

/** Keeps a text that is about to be replaced, as a draft that no editor has open. */
export const setAside = (scenario: string, text: string): Promise<unknown> =>
  inTurn(() => call("draft", { scenario, editor: String(Math.random()), text }));
