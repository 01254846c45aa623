// A column for each session and a row for each step. A row is drawn again only when it changes.
// Every row is in the document, for the browser's find and for screen readers, but they come in
// blocks, so that one that is unchanged or out of sight is skipped whole.

import type { JSX } from "preact";
import { memo } from "preact/compat";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Playback, NEVER } from "../trace/playback";
import type { Highlight } from "../trace/highlight";
import type { Edge, Step } from "../schema";
import { Outcome } from "./Outcome";
import {
  Badge,
  classes,
  clip,
  Datum,
  Icon,
  IconButton,
  laneClass,
  Letter,
  Panel,
  Sql,
} from "./parts";
import { useSettled } from "./settled";

const BLOCK_ROWS = 8;
const NEAR_BLOCKS = 2;

/** Steps are named by number. The object must stay the same from one frame to the next. */
export interface Arranger {
  move: (step: number, to: number) => void;
  /** Moves it past the next step of another session, and gives the number that it will have. */
  nudge: (step: number, by: -1 | 1) => number;
  remove: (step: number) => void;
  isTyped: (step: number) => boolean;
}

interface RowProps {
  playback: Playback;
  step: Step;
  /** In its block, from 1. */
  place: number;
  /** The last frame that changed this row, or -1 if it has not been sent. */
  frame: number;
  /** Why it has not been sent, if its turn has passed. */
  delay: string;
  current: boolean;
  chosen: boolean;
  letters: string;
  written: number;
  seek: (frame: number) => void;
  arranger: Arranger | undefined;
}

const isRetry = (step: Step): boolean => step.repeats !== null || step.undoes !== null;

/** Written steps keep their order, and a retry stands where it ran. */
function rowOrder(playback: Playback): Step[] {
  const places = new Map<Step, number>();
  let furthest = 0;
  for (let frame = 1; frame <= playback.last; frame++) {
    const step = playback.sentStep(frame);
    if (step && isRetry(step)) places.set(step, furthest + frame / (playback.last + 1));
    else furthest = Math.max(furthest, step?.number ?? 0);
  }
  const place = (step: Step): number => places.get(step) ?? step.number;
  return [...playback.trace.steps].sort((a, b) => place(a) - place(b));
}

function blocksOf(playback: Playback): Step[][] {
  const steps = rowOrder(playback);
  return Array.from({ length: Math.ceil(steps.length / BLOCK_ROWS) }, (_, block) =>
    steps.slice(block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS),
  );
}

/** The highest number of a written step that has been sent. */
function furthestWritten(playback: Playback, frame: number): number {
  return (
    playback.trace.steps.findLast((step) => !isRetry(step) && playback.sentAt(step.number) <= frame)
      ?.number ?? 0
  );
}

export const countWritten = (playback: Playback): number =>
  playback.trace.steps.filter((step) => !isRetry(step)).length;

function startDrag(event: PointerEvent, drop: (to: number) => void): void {
  const handle = event.currentTarget as HTMLElement;
  const own = handle.closest("li");
  let target: HTMLElement | null | undefined;
  const clear = (): void => target?.classList.remove("drop-before", "drop-after");
  handle.setPointerCapture(event.pointerId);
  handle.onpointermove = (move) => {
    clear();
    target = document
      .elementFromPoint(move.clientX, move.clientY)
      ?.closest<HTMLElement>("li[data-written]");
    if (target === own || target?.closest(".blocks") !== own?.closest(".blocks")) target = null;
    target?.classList.add(move.clientY < event.clientY ? "drop-before" : "drop-after");
  };
  handle.onlostpointercapture = () => {
    clear();
    handle.onpointermove = null;
  };
  handle.onpointerup = () => {
    if (target) drop(Number(target.dataset.written));
  };
}

/** The step that a button of that run has moved. The focus follows it into the next run. */
let nudged: { playback: Playback; number: number; by: -1 | 1 } | undefined;

function Tools({
  playback,
  number,
  written,
  arranger,
}: {
  playback: Playback;
  number: number;
  written: number;
  arranger: Arranger;
}): JSX.Element {
  const tools = useRef<HTMLElement>(null);
  const nudge = (by: -1 | 1): void => {
    nudged = { playback, number: arranger.nudge(number, by), by };
  };
  useLayoutEffect(() => {
    if (nudged?.number !== number || nudged.playback === playback) return;
    if (document.activeElement?.closest(".tools")) {
      // The tools are shown, and so can take the focus, only once their row has it.
      tools.current?.closest("li")?.querySelector("button")?.focus({ preventScroll: true });
      tools.current?.querySelectorAll("button")[nudged.by < 0 ? 0 : 1]?.focus();
    }
    nudged = undefined;
  });
  return (
    <span ref={tools} class="tools" onClick={(event) => event.stopPropagation()}>
      <span
        class="handle"
        title="Drag to move"
        onPointerDown={(event) => startDrag(event, (to) => arranger.move(number, to))}
      >
        <Icon name="handle" />
      </span>
      <IconButton
        icon="up"
        label={`Move step ${number} earlier`}
        disabled={number === 1}
        onClick={() => nudge(-1)}
      />
      <IconButton
        icon="down"
        label={`Move step ${number} later`}
        disabled={number === written}
        onClick={() => nudge(1)}
      />
      {arranger.isTyped(number) && (
        <IconButton
          icon="cross"
          label={`Remove step ${number}`}
          onClick={() => arranger.remove(number)}
        />
      )}
    </span>
  );
}

/** A line for each session that is in a transaction once a row's step has run; dotted if it waits. */
function rails(playback: Playback, frame: number, steps: Step[]): JSX.Element[] {
  return playback.trace.sessions.flatMap((session, lane) => {
    const looks = steps.map(({ number }) => {
      const sent = playback.sentAt(number);
      const name = playback.transactionOf(session, sent)?.name ?? null;
      if (sent > frame || playback.standing(name, sent) !== "open") return undefined;
      return playback.waiting(sent).some((step) => step.session === session)
        ? "transaction-line held"
        : "transaction-line";
    });
    // One element runs past all the rows that look the same.
    return looks.flatMap((look, row) => {
      if (!look || look === looks[row - 1]) return [];
      const end = [...looks, undefined].findIndex((each, later) => later > row && each !== look);
      return (
        <li
          key={`${lane} ${row}`}
          aria-hidden="true"
          class={`${look} ${laneClass(lane)}`}
          style={{ "--lane": lane, gridRow: `${row + 1} / ${end + 1}` }}
        />
      );
    });
  });
}

function Remarks({ step }: { step: Step }): JSX.Element {
  return (
    <>
      {Object.entries(step.values).map(([name, value]) => (
        <span key={name} class="tag">
          {/^\d/.test(name) ? "$" : ":"}
          {name} = <Datum value={value} />
        </span>
      ))}
      {step.repeats !== null && <span class="tag">attempt {step.attempt}</span>}
    </>
  );
}

const Row = memo(function Row({
  playback,
  step,
  place,
  frame,
  delay,
  current,
  chosen,
  letters,
  written,
  seek,
  arranger,
}: RowProps): JSX.Element {
  const lane = playback.lane(step.session);
  const sent = playback.sentAt(step.number);
  const waits = frame >= 0 && frame < playback.endedAt(step.number);
  // The tools are many elements, so a row gets them only once it has been approached.
  const [approached, approach] = useState(false);
  const visit = (): void => {
    if (sent !== NEVER) seek(sent);
  };
  return (
    <li
      class={classes("row", frame < 0 && "future", waits && "blocked", chosen && "chosen")}
      aria-current={current ? "step" : undefined}
      onPointerEnter={() => approach(true)}
      onFocusIn={() => approach(true)}
      style={{ gridRow: place }}
      data-step={step.number}
      data-written={isRetry(step) ? undefined : step.number}
    >
      <button
        type="button"
        class="number"
        aria-label={`Go to step ${step.number}`}
        disabled={sent === NEVER}
        onClick={visit}
      >
        {step.number}
      </button>
      <div class="lanes">
        <div class={`card ${laneClass(lane)}`} style={{ "--lane": lane }} onClick={visit}>
          <Sql text={step.sql} />
          <div class="outcome">
            <span class="sender">
              <Badge name={step.session} lane={lane} />
            </span>
            {frame >= 0 && <Remarks step={step} />}
            {frame >= 0 ? (
              <Outcome playback={playback} step={step} frame={frame} />
            ) : (
              delay && <span class="tag">{delay}</span>
            )}
            {frame >= 0 && step.note !== null && <i class="tag">{clip(step.note, 60)}</i>}
            {letters && (
              <span class="letters">
                {letters.split(" ").map((letter) => (
                  <Letter key={letter} letter={letter} />
                ))}
              </span>
            )}
          </div>
          {arranger && (approached || nudged?.number === step.number) && !isRetry(step) && (
            <Tools playback={playback} number={step.number} written={written} arranger={arranger} />
          )}
        </div>
      </div>
    </li>
  );
});

function delayOf(step: Step, passed: boolean, over: boolean): string {
  if (step.state === "skipped") return passed || over ? "skipped: its condition was not true" : "";
  if (over) return "never ran";
  return passed ? "queued" : "";
}

/** Scrolls the list alone, so that the page stays where the reader put it. */
function reveal(list: HTMLElement | null, step: number | undefined): void {
  const row = list?.querySelector<HTMLElement>(`[data-step="${step ?? 1}"]`);
  if (!list || !row) return;
  const margin = Math.min(80, list.clientHeight / 4);
  const [frame, box] = [list.getBoundingClientRect(), row.getBoundingClientRect()];
  const overhang = Math.max(box.bottom + margin - frame.bottom, 0);
  list.scrollTop += Math.min(overhang, box.top - margin - frame.top);
}

/** The letters of the highlight's edges, by the number of each step at their ends. */
function lettersByStep({ letters }: Highlight): Map<number, string> {
  const byStep = new Map<number, string>();
  for (const [edge, letter] of letters)
    for (const step of new Set([edge.from_step, edge.to_step]))
      byStep.set(step, `${byStep.get(step) ?? ""} ${letter}`.trim());
  return byStep;
}

interface BlockProps
  extends Pick<RowProps, "playback" | "frame" | "written" | "seek" | "arranger"> {
  steps: Step[];
  /** To the step that is to be revealed, which takes real heights and not estimates. */
  near: boolean;
  current: number | undefined;
  furthest: number;
  over: boolean;
  letters: Map<number, string>;
  chosen: Edge | undefined;
}

const Block = memo(function Block(props: BlockProps): JSX.Element {
  const { playback, frame, steps, current, furthest, over, letters, chosen } = props;
  const { near, written, seek, arranger } = props;
  const isSent = (step: Step): boolean => playback.sentAt(step.number) <= frame;
  const shown = steps.filter((step) => isSent(step) || !isRetry(step));
  return (
    <ol class={near ? undefined : "far"} style={{ "--rows": steps.length }}>
      {shown.map((step, index) => (
        <Row
          key={step.number}
          {...{ playback, step, written, seek, arranger }}
          place={index + 1}
          frame={isSent(step) ? Math.min(frame, playback.endedAt(step.number)) : -1}
          delay={isSent(step) ? "" : delayOf(step, step.number < furthest, over)}
          current={step.number === current}
          chosen={chosen?.from_step === step.number || chosen?.to_step === step.number}
          letters={letters.get(step.number) ?? ""}
        />
      ))}
      {rails(playback, frame, shown)}
    </ol>
  );
});

const NO_LETTERS = new Map<number, string>();

/** Leaves of the props only what can show in the block, so that most frames do not change them. */
function narrowed(props: BlockProps): BlockProps {
  const { playback, frame, steps, current, furthest, letters } = props;
  const begun = steps.some(({ number }) => playback.sentAt(number) <= frame || number < furthest);
  const ended = steps.every(({ number }) => playback.endedAt(number) <= frame);
  return {
    ...props,
    ...(!begun && { frame: 0, furthest: 0 }),
    ...(ended && { frame: playback.last, furthest: 0, over: false }),
    current: steps.some(({ number }) => number === current) ? current : undefined,
    letters: steps.some(({ number }) => letters.has(number)) ? letters : NO_LETTERS,
  };
}

interface Props {
  playback: Playback;
  frame: number;
  highlight: Highlight;
  chosen: Edge | undefined;
  seek: (frame: number) => void;
  arranger: Arranger | undefined;
}

export function Timeline({
  playback,
  frame,
  highlight,
  chosen,
  seek,
  arranger,
}: Props): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const blocks = useMemo(() => blocksOf(playback), [playback]);
  const written = useMemo(() => countWritten(playback), [playback]);
  const letters = useMemo(() => lettersByStep(highlight), [highlight]);
  const current = playback.sentStep(frame)?.number;
  const furthest = furthestWritten(playback, frame);
  const over = frame === playback.last && playback.finished;
  const moving = useSettled(frame) !== frame;
  const { sessions } = playback.trace;
  const middle = blocks.findIndex((steps) => steps.some(({ number }) => number === (current ?? 1)));
  const shared = {
    playback,
    frame,
    current,
    furthest,
    over,
    letters,
    chosen,
    written,
    seek,
    arranger,
  };

  useLayoutEffect(() => reveal(list.current, current), [current]);
  useLayoutEffect(() => {
    if (chosen) reveal(list.current, Math.min(chosen.from_step, chosen.to_step));
  }, [chosen]);
  return (
    <Panel
      name={classes("timeline", sessions.length > 3 && "crowded")}
      title="Timeline"
      hint={arranger && "Move a step, and it all runs again"}
    >
      <div
        class="timeline-grid"
        data-pair={sessions.length === 2 || undefined}
        style={{ "--lanes": sessions.length }}
      >
        <div class="heads lanes">
          {sessions.map((session, lane) => (
            <span key={lane}>
              <Badge name={session} lane={lane} />
            </span>
          ))}
        </div>
        <div class={classes("blocks", moving && "moving")} ref={list}>
          {blocks.map((steps, index) => (
            <Block
              key={index}
              {...narrowed({ ...shared, steps, near: Math.abs(index - middle) <= NEAR_BLOCKS })}
            />
          ))}
        </div>
      </div>
    </Panel>
  );
}
