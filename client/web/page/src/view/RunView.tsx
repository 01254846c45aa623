// One run at one frame: the stepper, the timeline, and the panels beside it.
// The workbench, the lesson and the HTML report all draw a run with this.

import type { ComponentChildren, JSX } from "preact";
import { useCallback, useMemo, useState } from "preact/hooks";
import type { Playback } from "../trace/playback";
import { useHighlight } from "../trace/highlight";
import { carryOver, guess, type Quiz } from "../trace/quiz";
import type { Edge } from "../schema";
import { Deferred } from "./Deferred";
import { Graph } from "./Graph";
import { Internals } from "./Internals";
import { Locks } from "./Locks";
import { Markdown } from "./Markdown";
import { classes, Scroller } from "./parts";
import { Predict } from "./Predict";
import { Story } from "./Story";
import { Tables } from "./Tables";
import { type Arranger, Timeline } from "./Timeline";
import { Stepper } from "./Stepper";
import { Versions } from "./Versions";

const ALL_PANELS = ["tables", "graph", "versions", "locks", "internals"] as const;
const LOCKS_FIRST = ["tables", "locks", "graph", "versions", "internals"] as const;

export type PanelName = (typeof ALL_PANELS)[number];

interface Props {
  playback: Playback;
  /** Past the end, it is the last. */
  frame: number;
  seek: (frame: number) => void;
  /** With a list, the view of a run is a figure in a page that says the rest. */
  panels?: readonly PanelName[];
  arranger?: Arranger;
  /** Go beside the stepper. */
  controls?: ComponentChildren;
  /** Goes beneath the timeline. */
  children?: ComponentChildren;
}

const isAboutLocks = ({ trace: { anomalies, failures, events } }: Playback): boolean =>
  anomalies.length + failures.length === 0 && events.some((each) => each.event === "waits");

export function RunView({
  playback,
  frame: wanted,
  seek: seekAny,
  panels,
  arranger,
  controls,
  children,
}: Props): JSX.Element {
  const [lastQuiz, setQuiz] = useState<Quiz>();
  const quiz =
    lastQuiz && lastQuiz.playback !== playback
      ? carryOver(lastQuiz, playback, ({ number }) => arranger?.isTyped(number) ?? false)
      : lastQuiz;
  if (quiz !== lastQuiz) setQuiz(quiz);
  const [edge, choose] = useState<Edge>();
  const limit = Math.min(quiz?.reached ?? Infinity, playback.last);
  const frame = Math.min(wanted, limit);
  const seek = useCallback((to: number) => seekAny(Math.min(to, limit)), [seekAny, limit]);
  const highlight = useHighlight(playback, frame);
  const chosen = edge && playback.edge(edge.id) === edge ? edge : undefined;
  const drawings = {
    tables: <Tables playback={playback} frame={frame} />,
    graph: <Graph {...{ playback, frame, highlight, chosen, choose, seek }} />,
    versions: <Versions playback={playback} frame={frame} highlight={highlight} />,
    locks: <Locks playback={playback} frame={frame} />,
    internals: <Internals playback={playback} frame={frame} />,
  };

  const aboutLocks = useMemo(() => isAboutLocks(playback), [playback]);

  return (
    <div class={classes("run-view", playback.long && "long")}>
      <Stepper {...{ playback, frame, limit, seek }}>
        {playback.finished && (
          <button
            type="button"
            aria-pressed={quiz !== undefined}
            title="Say what each step will do before you see it"
            onClick={() => {
              setQuiz(quiz ? undefined : { playback, reached: 0, right: 0, asked: 0 });
              seekAny(quiz ? frame : 0);
            }}
          >
            Predict
          </button>
        )}
        {controls}
      </Stepper>
      <div class="columns">
        <div class="words">
          {quiz && (
            <Predict
              quiz={quiz}
              answer={(guessed) => {
                setQuiz(guess(quiz, guessed));
                seekAny(quiz.reached + 1);
              }}
            />
          )}
          {!(quiz && frame === 0) && (
            <Story playback={playback} frame={frame} highlight={highlight} />
          )}
        </div>
        <div class="schedule">
          {!panels && !quiz && playback.trace.description && (
            <Scroller label="Description">
              <Markdown text={playback.trace.description} />
            </Scroller>
          )}
          <Timeline {...{ playback, frame, highlight, chosen, seek, arranger }} />
          {children}
        </div>
        <div class="panels">
          {(aboutLocks ? LOCKS_FIRST : ALL_PANELS)
            .filter((name) => panels?.includes(name) ?? true)
            .map((name) => (
              <Deferred key={name} on={playback.long}>
                {drawings[name]}
              </Deferred>
            ))}
        </div>
      </div>
    </div>
  );
}
