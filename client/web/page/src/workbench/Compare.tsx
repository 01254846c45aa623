// Two runs under one stepper, and what differs between them.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Compared, ComparedRows, Value } from "../schema";
import { capital, classes, Panel, plural, Scroller, Sql } from "../view/parts";
import { Story } from "../view/Story";
import { Tables } from "../view/Tables";
import { Timeline } from "../view/Timeline";
import { Stepper } from "../view/Stepper";
import { groupBy, levelOf, type Playback } from "../trace/playback";
import { useHighlight } from "../trace/highlight";
import { useCall } from "./api";
import { ErrorMessage } from "./common";
import { usePlayback } from "./Experiment";
import { href, placeIn, type Route, usePlace, useTitle } from "./route";

const ROWS_SHOWN = 8;

const rowInWords = (row: Value[]): string => `(${row.map((value) => value ?? "null").join(", ")})`;

/** Of many rows, those that the other side lacks come first. */
function rowsInWords({ rows, row_count }: ComparedRows, other: ComparedRows | undefined): string {
  const others = groupBy(other?.rows ?? [], (row) => JSON.stringify(row));
  const own = new Set(rows.filter((row) => !others.get(JSON.stringify(row))?.pop()));
  if (row_count <= ROWS_SHOWN) return rows.map(rowInWords).join(" ");
  if (own.size === 0) return `${plural(row_count, "row")}, with none that the other lacks`;
  const shown = [...own].slice(0, ROWS_SHOWN);
  return `${shown.map(rowInWords).join(" ")} and ${plural(row_count - shown.length, "more row")}`;
}

function resultsOf(value: Compared | undefined): ComparedRows[] {
  if (!value || typeof value === "string" || Array.isArray(value)) return [];
  return "rows" in value ? [value] : value.results;
}

function inWords(value: Compared, other: Compared | undefined): string {
  if (value === null || typeof value === "string") return value ?? "–";
  if (Array.isArray(value)) return value.join(", ") || "none";
  const results = resultsOf(value).map(
    (result, index) => rowsInWords(result, resultsOf(other)[index]) || result.tag,
  );
  if ("rows" in value) return results[0] ?? "no rows";
  return [
    value.state !== "ended" && value.state,
    value.blocked && "waited",
    ...results,
    value.sqlstate && `error ${value.error_number ?? value.sqlstate}: ${value.message ?? ""}`,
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
                    Run {run}: {playbacks[side] && levelOf(playbacks[side].trace)}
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
                    <td key={side}>{inWords(value, values[1 - side])}</td>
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
        <a href={href("run", { run, at: frame })}>Run {run}</a>: {levelOf(playback.trace)}{" "}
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
  const [wanted, seek] = useState(route.query.has("at") ? placeIn(route.query) : Infinity);
  const longer = left && right && (left.last >= right.last ? left : right);

  usePlace(wanted);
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
