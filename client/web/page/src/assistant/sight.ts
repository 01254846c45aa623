// What the page shows, which goes to the model with each message of Discuss.

import { useLayoutEffect } from "preact/hooks";
import type { Sight } from "./operations";

let current: Sight = {};

export const currentSight = (): Sight => current;

export function useSight(sight: Sight): void {
  useLayoutEffect(() => {
    current = sight;
    return () => {
      if (current === sight) current = {};
    };
  });
}
