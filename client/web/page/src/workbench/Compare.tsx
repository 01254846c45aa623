// Two runs under one stepper, and what differs between them.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Compared, Value } from "../schema";
import { capital, classes, Panel, Scroller, Sql } from "../view/parts";
import { Story } from "../view/Story";
import { Tables } from "../view/Tables";
import { Timeline } from "../view/Timeline";
import { Stepper } from "../view/Stepper";
import type { Playback } from "../trace/playback";
import { useHighlight } from "../trace/highlight";
import { useCall } from "./api";
import { ErrorMessage } from "./common";
import { usePlayback } from "./Experiment";
import { href, type Route, useTitle } from "./route";

const ROWS_SHOWN = 8;

function rowsInWords(rows: Value[][]): string {
  const shown = rows
    .slice(0, ROWS_SHOWN)
    .map((row) => `(${row.map((value) => value ?? "null").join(", ")})`);
  return [...shown, ...(rows.length > ROWS_SHOWN ? ["…"] : [])].join(" ");
}

function inWords(value: Compared): string {
  if (value === null || typeof value === "string") return value ?? "–";
  if (Array.isArray(value)) return value.join(", ") || "none";
  if ("rows" in value) return rowsInWords(value.rows) || "no rows";
  const results = value.results.map((result) => rowsInWords(result.rows) || result.tag);
  return [
    value.state !== "ended" && value.state,
    value.blocked && "waited",
    ...results,
    value.sqlstate && `error ${value.sqlstate}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function Differences({
  a,
  b,
  playbacks,
}: {
  a: number;
  b: number;
  playbacks: Playback[];
}): JSX.Element {
  const { result, error } = useCall("diff", { a, b });
  const [comparison] = result?.comparisons ?? [];
  const failure = comparison?.sides.find((side) => side.error !== null)?.error;
  return (
    <Panel name="differences" title="What differs">
      <ErrorMessage message={error ?? failure} />
      {comparison?.differences.length === 0 && !failure && (
        <p class="empty">Nothing: the same results, findings and tables.</p>
      )}
      {comparison && comparison.differences.length > 0 && (
        <Scroller label="Differences">
          <table>
            <thead>
              <tr>
                <th>In</th>
                {[a, b].map((run, side) => (
                  <th key={side}>
                    Run {run}: {playbacks[side]?.trace.isolation}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {comparison.differences.map(({ subject, sql, values }, index) => (
                <tr key={index}>
                  <td>
                    {capital(subject)} {sql !== null && <Sql text={sql} />}
                  </td>
                  {values.map((value, side) => (
                    <td key={side}>{inWords(value)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      )}
    </Panel>
  );
}

function Side({
  run,
  playback,
  wanted,
  seek,
}: {
  run: number;
  playback: Playback;
  wanted: number;
  seek: (frame: number) => void;
}): JSX.Element {
  const frame = Math.min(wanted, playback.last);
  const highlight = useHighlight(playback, frame);
  return (
    <div class="side">
      <h2>
        <a href={href("run", { run, at: frame })}>Run {run}</a>: {playback.trace.isolation}{" "}
        <span class="hint">{playback.trace.name}</span>
      </h2>
      <Timeline {...{ playback, frame, highlight, seek }} chosen={undefined} arranger={undefined} />
      <Story playback={playback} frame={frame} highlight={highlight} />
      <Tables playback={playback} frame={frame} />
    </div>
  );
}

export function Compare({ route }: { route: Route }): JSX.Element {
  const [a, b] = [Number(route.query.get("a")), Number(route.query.get("b"))];
  const [first, second] = [useCall("recall", { run: a }), useCall("recall", { run: b })];
  const [left, right] = [usePlayback(first.result), usePlayback(second.result)];
  const [wanted, seek] = useState(Infinity);
  const longer = left && right && (left.last >= right.last ? left : right);

  useTitle("Two runs");
  return (
    <>
      <h1>Two runs, side by side</h1>
      <ErrorMessage message={first.error ?? second.error} />
      {longer && (
        <div class={classes("run-view", longer.long && "long")}>
          <Differences a={a} b={b} playbacks={[left, right]} />
          <Stepper
            playback={longer}
            frame={Math.min(wanted, longer.last)}
            limit={longer.last}
            seek={seek}
          />
          <div class="sides">
            <Side run={a} playback={left} wanted={wanted} seek={seek} />
            <Side run={b} playback={right} wanted={wanted} seek={seek} />
          </div>
        </div>
      )}
    </>
  );
}
