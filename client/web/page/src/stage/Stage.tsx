// One run at one frame: the stepper, the timeline, and the panels beside it.
// The workbench, the lesson and the HTML report all draw a run with this.

import type { ComponentChildren, JSX } from "preact";
import { useCallback, useMemo, useState } from "preact/hooks";
import type { Film } from "../trace/film";
import { useSpotlight } from "../trace/spotlight";
import type { Edge } from "../schema";
import { Deferred } from "./Deferred";
import { Graph } from "./Graph";
import { Internals } from "./Internals";
import { Locks } from "./Locks";
import { Markdown } from "./Markdown";
import { classes, Scroller } from "./parts";
import { type Marks, Predict } from "./Predict";
import { Story } from "./Story";
import { Tables } from "./Tables";
import { type Arranger, Timeline } from "./Timeline";
import { Transport } from "./Transport";
import { Versions } from "./Versions";

const ALL_PANELS = ["tables", "graph", "versions", "locks", "internals"] as const;
const LOCKS_FIRST = ["tables", "locks", "graph", "versions", "internals"] as const;

export type PanelName = (typeof ALL_PANELS)[number];

interface Props {
  film: Film;
  /** Past the end, it is the last. */
  frame: number;
  seek: (frame: number) => void;
  /** With a list, the stage is a figure in a page that says the rest. */
  panels?: readonly PanelName[];
  arranger?: Arranger;
  /** Go beside the stepper. */
  controls?: ComponentChildren;
  /** Goes beneath the timeline. */
  children?: ComponentChildren;
}

const isAboutLocks = ({ trace: { anomalies, failures, events } }: Film): boolean =>
  anomalies.length + failures.length === 0 && events.some((each) => each.event === "waits");

export function Stage({
  film,
  frame: wanted,
  seek: seekAny,
  panels,
  arranger,
  controls,
  children,
}: Props): JSX.Element {
  const [quiz, setQuiz] = useState<{ film: Film; marks: Marks }>();
  // Another run is another quiz.
  const marks = quiz && (quiz.film === film ? quiz.marks : []);
  const setMarks = (next: Marks | undefined): void => setQuiz(next && { film, marks: next });
  const [edge, choose] = useState<Edge>();
  const limit = Math.min(marks?.length ?? Infinity, film.last);
  const frame = Math.min(wanted, limit);
  const seek = useCallback((to: number) => seekAny(Math.min(to, limit)), [seekAny, limit]);
  const light = useSpotlight(film, frame);
  const chosen = edge && film.edge(edge.id) === edge ? edge : undefined;
  const drawings = {
    tables: <Tables film={film} frame={frame} />,
    graph: <Graph {...{ film, frame, light, chosen, choose, seek }} />,
    versions: <Versions film={film} frame={frame} light={light} />,
    locks: <Locks film={film} frame={frame} />,
    internals: <Internals film={film} frame={frame} />,
  };

  const aboutLocks = useMemo(() => isAboutLocks(film), [film]);

  return (
    <div class={classes("stage", film.long && "long")}>
      <Transport {...{ film, frame, limit, seek }}>
        {film.finished && (
          <button
            type="button"
            aria-pressed={marks !== undefined}
            title="Say what each step will do before you see it"
            onClick={() => {
              setMarks(marks ? undefined : []);
              seekAny(marks ? frame : 0);
            }}
          >
            Predict
          </button>
        )}
        {controls}
      </Transport>
      <div class="columns">
        <div class="words">
          {marks && (
            <Predict
              film={film}
              marks={marks}
              onMark={(right) => {
                setMarks([...marks, right]);
                seekAny(marks.length + 1);
              }}
            />
          )}
          {!(marks && frame === 0) && <Story film={film} frame={frame} light={light} />}
        </div>
        <div class="script">
          {!panels && !marks && film.trace.description && (
            <Scroller label="Description">
              <Markdown text={film.trace.description} />
            </Scroller>
          )}
          <Timeline {...{ film, frame, light, chosen, seek, arranger }} />
          {children}
        </div>
        <div class="panels">
          {(aboutLocks ? LOCKS_FIRST : ALL_PANELS)
            .filter((name) => panels?.includes(name) ?? true)
            .map((name) => (
              <Deferred key={name} on={film.long}>
                {drawings[name]}
              </Deferred>
            ))}
        </div>
      </div>
    </div>
  );
}
