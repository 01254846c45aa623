// A run that the reader can change: its level, the order of its steps, and SQL between them.
// Each change is a new request, which the owner runs.

import type { JSX } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import { useSight } from "../assistant/sight";
import type { Run, Subject } from "../schema";
import { Choice } from "../view/parts";
import { type PanelName, RunView } from "../view/RunView";
import type { Arranger } from "../view/Timeline";
import { levelOf, Playback } from "../trace/playback";
import { LEVELS } from "./api";
import { Console } from "./Console";
import { usePlace } from "./route";
import { type Item, itemsOf, moved, parted } from "./schedule";

/** A frame; or the one in which a step is sent, which only its run can tell. */
export type Position = number | { step: number };

export const frameOf = (playback: Playback, position: Position): number =>
  Math.min(typeof position === "number" ? position : playback.sentAt(position.step), playback.last);

export function usePlayback(run: Run | undefined): Playback | undefined {
  return useMemo(() => run && new Playback(run.trace, run.identities), [run]);
}

/** A reader who is at the end stays at the end, however long the next run is. */
export const sticky = (playback: Playback, frame: number): number =>
  frame === playback.last && frame > 0 ? Infinity : frame;

function RunOptions({
  run,
  subject,
  change,
}: Pick<Props, "run" | "subject" | "change">): JSX.Element {
  const { isolation, schedule, ...original } = subject;
  return (
    <>
      <Choice
        label="Isolation level"
        options={run.trace.postgresql === 0 ? ["read uncommitted", ...LEVELS] : LEVELS}
        chosen={isolation ?? levelOf(run.trace)}
        onChoose={(level) => change({ ...subject, isolation: level })}
      />
      <button
        type="button"
        title="Back to the scenario as written"
        disabled={(isolation ?? schedule) === undefined}
        onClick={() => change(original)}
      >
        Reset
      </button>
    </>
  );
}

/** The subject and the functions must stay the same from one frame to the next. */
interface Props {
  run: Run;
  playback: Playback;
  /** What was last asked for. Changes build on it, so none is lost while another still runs. */
  subject: Subject;
  change: (subject: Subject) => void;
  position: Position;
  setPosition: (position: Position) => void;
  panels?: readonly PanelName[];
}

export function Experiment({
  run,
  playback,
  subject,
  change,
  position,
  setPosition,
  panels,
}: Props): JSX.Element {
  const items = useMemo(() => itemsOf(subject, run, playback), [subject, run, playback]);
  const arrange = useCallback(
    (next: Item[]) => change({ ...subject, schedule: next.map((item) => item.placement) }),
    [subject, change],
  );
  const arranger = useMemo((): Arranger => {
    const place = (step: number): number => items.findIndex((item) => item.step === step);
    return {
      move: (step, to) => arrange(moved(items, place(step), place(to))),
      nudge(step, by) {
        const next = moved(items, place(step), place(step) + by);
        arrange(next);
        return next.findIndex((item) => item.step === step) + 1;
      },
      remove: (step) => arrange(items.filter((item) => item.step !== step)),
      isTyped: (step) => typeof run.request.schedule?.[step - 1] === "object",
    };
  }, [items, run, arrange]);
  const seek = useCallback(
    (to: number) => setPosition(sticky(playback, to)),
    [playback, setPosition],
  );
  const frame = frameOf(playback, position);
  useSight({ run: run.run, step: playback.sentStep(frame)?.number });
  usePlace(typeof position === "number" ? position : frame);
  const send = (session: string, sql: string): void => {
    const sending = subject !== run.request && typeof position === "object";
    const [past, rest] = sending
      ? [items.slice(0, position.step), items.slice(position.step)]
      : parted(items, playback, frame);
    const resumes = playback.frames
      .slice(0, frame + 1)
      .filter(([first]) => first?.event === "resumed");
    const resumed = resumes.length || undefined;
    arrange([...past, { placement: { session, sql, resumed }, session, step: 0 }, ...rest]);
    setPosition({ step: past.length + 1 });
  };
  return (
    <RunView
      {...{ playback, frame, seek, arranger, panels }}
      controls={<RunOptions {...{ run, subject, change }} />}
    >
      <Console playback={playback} frame={frame} send={send} />
    </RunView>
  );
}
