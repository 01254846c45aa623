// Addresses: #/page?name=value. All that says what is on the screen is in the address.

import { useLayoutEffect, useState } from "preact/hooks";
import type { Placement, Subject } from "../schema";

export interface Route {
  page: string;
  query: URLSearchParams;
  /** Whether the reader got here by the page's own controls, and not by a link from elsewhere. */
  asked: boolean;
}

type Parameters = Record<string, string | number | boolean | Placement[] | undefined>;

/** No other site can know it. It outlasts a reload, so that what was asked for stays so. */
const visit = sessionStorage.getItem("visit") ?? String(Math.random());
sessionStorage.setItem("visit", visit);

let moves = 0;
let followed = location.hash;
addEventListener("popstate", () => {
  moves++;
  followed = location.hash;
});

export function href(page: string, parameters: Parameters = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters))
    if (value !== undefined)
      query.set(name, Array.isArray(value) ? JSON.stringify(value) : String(value));
  return `#/${page}${query.size > 0 ? "?" : ""}${query.toString().replaceAll("%2F", "/").replaceAll("%2C", ",")}`;
}

/** Goes there as the reader's own wish, so that what the address composes is run at once. */
export function go(address: string, replace = false): void {
  history[replace ? "replaceState" : "pushState"](visit, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Goes there once the address is known, unless the reader has moved on meanwhile. */
export async function goLater(address: Promise<string>): Promise<void> {
  const from = moves;
  const to = await address;
  if (moves === from) go(to);
}

function currentRoute(): Route {
  const [, page = "", query = ""] = /^#\/([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  return { page, query: new URLSearchParams(query), asked: history.state === visit };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  return route;
}

export const placeIn = (query: URLSearchParams): number =>
  query.get("at") === "end" ? Infinity : Math.max(parseInt(query.get("at") ?? "") || 0, 0);

/** A browser allows a page 200 changes of address in ten seconds, so a burst of them must rest. */
const BURST = 50;
const REST_MILLISECONDS = 300;
let changes: number[] = [];

/** Keeps the frame in the address, for a reload and for Back. */
export function usePlace(frame: number): void {
  useLayoutEffect(() => {
    const { page, query } = currentRoute();
    if (placeIn(query) === frame) return undefined;
    const from = moves;
    const write = (): void => {
      const at = frame === Infinity ? "end" : frame;
      if (moves !== from || location.hash !== followed) return;
      history.replaceState(history.state, "", href(page, { ...Object.fromEntries(query), at }));
      followed = location.hash;
      changes.push(Date.now());
    };
    changes = changes.filter((time) => time > Date.now() - 10_000);
    if (changes.length < BURST) {
      write();
      return undefined;
    }
    const timer = setTimeout(write, REST_MILLISECONDS);
    return () => clearTimeout(timer);
  });
}

export function useTitle(title: string | undefined): void {
  useLayoutEffect(() => {
    document.title = title === undefined ? "isolate" : `${title} · isolate`;
  }, [title]);
}

/** The server judges the schedule, so one that is not JSON is passed on for it to refuse. */
function parseSchedule(text: string): Placement[] {
  try {
    return JSON.parse(text) as Placement[];
  } catch {
    return text as unknown as Placement[];
  }
}

export function subjectOf(query: URLSearchParams): Subject {
  const schedule = query.get("schedule");
  const number = (name: string): number | undefined =>
    query.has(name) ? parseInt(query.get(name) ?? "") || 0 : undefined;
  return {
    scenario: query.get("scenario") ?? undefined,
    text: query.get("text") ?? undefined,
    permutation: number("permutation"),
    isolation: query.get("isolation") ?? undefined,
    schedule: schedule === null ? undefined : parseSchedule(schedule),
    job: number("job"),
    to: query.has("job") ? (query.get("to") ?? undefined) : undefined,
  };
}
