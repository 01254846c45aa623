// A run that the reader can change: its level, the order of its steps, and SQL between them.
// Each change is a new request, which the owner runs.

import type { JSX } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import { useSight } from "../assistant/sight";
import type { Placement, Run, Subject } from "../schema";
import { Choice } from "../view/parts";
import { type PanelName, RunView } from "../view/RunView";
import { type Arranger, countWritten, furthestWritten } from "../view/Timeline";
import { Playback } from "../trace/playback";
import { LEVELS } from "./api";
import { Console } from "./Console";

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

/** A session's own steps keep their order, so the step takes along those that it would pass. */
function moved(schedule: Placement[], sessions: unknown[], step: number, to: number): Placement[] {
  const [low, high] = [Math.min(step, to) - 1, Math.max(step, to)];
  const isOwn = (index: number): boolean => sessions[index] === sessions[step - 1];
  const span = schedule.slice(low, high);
  const own = span.filter((_, index) => isOwn(low + index));
  const others = span.filter((_, index) => !isOwn(low + index));
  if (others.length > 0)
    return [
      ...schedule.slice(0, low),
      ...(to < step ? [...own, ...others] : [...others, ...own]),
      ...schedule.slice(high),
    ];
  const further = to + Math.sign(to - step);
  return further >= 1 && further <= schedule.length
    ? moved(schedule, sessions, step, further)
    : schedule;
}

/** The subject's schedule, and each step's session, as far as the run on show can tell. */
function scheduleOf(subject: Subject, run: Run, playback: Playback): [Placement[], unknown[]] {
  const ran =
    run.request.schedule ?? Array.from({ length: countWritten(playback) }, (_, index) => index + 1);
  const sessions = new Map(ran.map((each, index) => [each, playback.step(index + 1)?.session]));
  const schedule =
    subject.schedule ?? ran.filter((each) => typeof each === "number").sort((a, b) => a - b);
  return [
    schedule,
    schedule.map((each) => (typeof each === "number" ? sessions.get(each) : each.session)),
  ];
}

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
        options={LEVELS}
        chosen={isolation ?? run.trace.isolation}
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
  const [schedule, sessions] = useMemo(
    () => scheduleOf(subject, run, playback),
    [subject, run, playback],
  );
  const arranger = useMemo(
    (): Arranger => ({
      move: (step, to) => change({ ...subject, schedule: moved(schedule, sessions, step, to) }),
      remove: (step) => change({ ...subject, schedule: schedule.toSpliced(step - 1, 1) }),
      isTyped: (step) => typeof schedule[step - 1] === "object",
    }),
    [subject, schedule, sessions, change],
  );
  const seek = useCallback(
    (to: number) => setPosition(sticky(playback, to)),
    [playback, setPosition],
  );
  const frame = frameOf(playback, position);
  useSight({ run: run.run, step: playback.sentStep(frame)?.number });
  const send = (session: string, sql: string): void => {
    const sending = subject !== run.request && typeof position === "object";
    const after = sending ? position.step : furthestWritten(playback, frame);
    change({ ...subject, schedule: schedule.toSpliced(after, 0, { session, sql }) });
    setPosition({ step: after + 1 });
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
