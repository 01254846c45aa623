// Changes to a schedule. The reader points at the run on show, whose steps have its numbers, but
// each change builds on the schedule that was last asked for, which may still be running.

import type { Placement, Run, Subject } from "../schema";
import type { Playback } from "../trace/playback";
import { countWritten } from "../view/Timeline";

export interface Item {
  placement: Placement;
  session: string | undefined;
  /** Its number in the run on show, or 0. */
  step: number;
}

export function itemsOf(subject: Subject, run: Run, playback: Playback): Item[] {
  const ran =
    run.request.schedule ?? Array.from({ length: countWritten(playback) }, (_, index) => index + 1);
  const steps = new Map<string, number[]>();
  ran.forEach((each, index) =>
    steps.set(JSON.stringify(each), [...(steps.get(JSON.stringify(each)) ?? []), index + 1]),
  );
  const asked =
    subject.schedule ?? ran.filter((each) => typeof each === "number").sort((a, b) => a - b);
  return asked.map((placement) => {
    const step = steps.get(JSON.stringify(placement))?.shift() ?? 0;
    const session =
      typeof placement === "number" ? playback.step(step)?.session : placement.session;
    return { placement, session, step };
  });
}

/** A session's own steps keep their order, so the item takes along those that it would pass. */
export function moved(items: Item[], from: number, to: number): Item[] {
  if (from < 0 || to < 0 || to >= items.length || from === to) return items;
  const [low, high] = [Math.min(from, to), Math.max(from, to) + 1];
  const isOwn = (item: Item): boolean => item.session === items[from]?.session;
  const own = items.slice(low, high).filter(isOwn);
  const others = items.slice(low, high).filter((item) => !isOwn(item));
  if (others.length === 0) return moved(items, from, to + Math.sign(to - from));
  return items.toSpliced(
    low,
    high - low,
    ...(to < from ? [...own, ...others] : [...others, ...own]),
  );
}

/**
 * What has had its turn by the frame, and the rest. A step that is queued behind a wait belongs to
 * the rest, wherever it is written, or it would go ahead of SQL that is put between the two.
 */
export function parted(items: Item[], playback: Playback, frame: number): [Item[], Item[]] {
  const latest = new Map<string | undefined, number>();
  items.forEach(({ session, step }, index) => {
    if (playback.sentAt(step) <= frame) latest.set(session, index);
  });
  const isPast = ({ session }: Item, index: number): boolean =>
    index <= (latest.get(session) ?? -1);
  return [items.filter(isPast), items.filter((item, index) => !isPast(item, index))];
}
