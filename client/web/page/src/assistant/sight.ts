// What the page shows, which goes to the model with each message of Discuss.

import { useLayoutEffect } from "preact/hooks";
import { subjectOf } from "../workbench/route";
import type { Sight } from "./operations";

let current: Sight | undefined;

/** A page that has more to tell than its address does so with useSight(). */
export function currentSight(): Sight {
  const query = new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
  const number = (name: string): number | undefined => parseInt(query.get(name) ?? "") || undefined;
  const { scenario, text } = subjectOf(query);
  return (
    current ?? { run: number("a"), other_run: number("b"), job: number("job"), scenario, text }
  );
}

export function useSight(sight: Sight): void {
  useLayoutEffect(() => {
    current = sight;
    return () => {
      if (current === sight) current = undefined;
    };
  });
}
