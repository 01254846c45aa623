// Keeps what is out of sight from costing time at every frame of a scrub.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSettled } from "./settled";

/**
 * Out of sight, its child is brought up to date only once the frames stop changing. So the
 * browser's find and a screen reader still get all of it.
 */
export function Deferred({ on, children }: { on: boolean; children: JSX.Element }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const [inSight, setInSight] = useState(true);
  const rested = useSettled(children);
  const drawn = useRef(children);
  if (!on || inSight || rested === children) drawn.current = children;

  useLayoutEffect(() => {
    if (!on || !box.current) return undefined;
    const observer = new IntersectionObserver((entries) =>
      setInSight(entries.at(-1)?.isIntersecting ?? true),
    );
    observer.observe(box.current);
    return () => observer.disconnect();
  }, [on]);
  return <div ref={box}>{drawn.current}</div>;
}
