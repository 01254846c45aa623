// Two runs under one stepper, and what differs between them.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Compared, Value } from "../schema";
import { capital, classes, Panel, Scroller, Sql } from "../stage/parts";
import { Story } from "../stage/Story";
import { Tables } from "../stage/Tables";
import { Timeline } from "../stage/Timeline";
import { Transport } from "../stage/Transport";
import type { Film } from "../trace/film";
import { useSpotlight } from "../trace/spotlight";
import { useCall } from "./api";
import { Trouble } from "./common";
import { useFilm } from "./Experiment";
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

function Differences({ a, b, films }: { a: number; b: number; films: Film[] }): JSX.Element {
  const { result, error } = useCall("diff", { a, b });
  const [comparison] = result?.comparisons ?? [];
  const failure = comparison?.sides.find((side) => side.error !== null)?.error;
  return (
    <Panel name="differences" title="What differs">
      <Trouble message={error ?? failure} />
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
                    Run {run}: {films[side]?.trace.isolation}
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
  film,
  wanted,
  seek,
}: {
  run: number;
  film: Film;
  wanted: number;
  seek: (frame: number) => void;
}): JSX.Element {
  const frame = Math.min(wanted, film.last);
  const light = useSpotlight(film, frame);
  return (
    <div class="side">
      <h2>
        <a href={href("run", { run, at: frame })}>Run {run}</a>: {film.trace.isolation}{" "}
        <span class="hint">{film.trace.name}</span>
      </h2>
      <Timeline {...{ film, frame, light, seek }} chosen={undefined} arranger={undefined} />
      <Story film={film} frame={frame} light={light} />
      <Tables film={film} frame={frame} />
    </div>
  );
}

export function Compare({ route }: { route: Route }): JSX.Element {
  const [a, b] = [Number(route.query.get("a")), Number(route.query.get("b"))];
  const [first, second] = [useCall("recall", { run: a }), useCall("recall", { run: b })];
  const [left, right] = [useFilm(first.result), useFilm(second.result)];
  const [wanted, seek] = useState(Infinity);
  const longer = left && right && (left.last >= right.last ? left : right);

  useTitle("Two runs");
  return (
    <>
      <h1>Two runs, side by side</h1>
      <Trouble message={first.error ?? second.error} />
      {longer && (
        <div class={classes("stage", longer.long && "long")}>
          <Differences a={a} b={b} films={[left, right]} />
          <Transport
            film={longer}
            frame={Math.min(wanted, longer.last)}
            limit={longer.last}
            seek={seek}
          />
          <div class="sides">
            <Side run={a} film={left} wanted={wanted} seek={seek} />
            <Side run={b} film={right} wanted={wanted} seek={seek} />
          </div>
        </div>
      )}
    </>
  );
}
