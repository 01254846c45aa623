// The report of "run", or of a search and its counterexamples.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { plural } from "../view/parts";
import { RunView } from "../view/RunView";
import { Verdict } from "../view/Verdict";
import { Playback } from "../trace/playback";
import type { RunsPage, Trace, VerdictLine } from "../schema";

export function Run({ trace }: { trace: Trace }): JSX.Element {
  const playback = useMemo(() => new Playback(trace), [trace]);
  const [frame, seek] = useState(Infinity);
  return (
    <RunView
      {...{ playback, frame, seek }}
      controls={
        <span class="hint">
          PostgreSQL {trace.postgresql}
          {trace.isolation !== null && `, ${trace.isolation}`}
        </span>
      }
    />
  );
}

/** The run's own view shows its notes, its warnings and any further problems. */
const headline = ({ verdict, ok }: Trace): VerdictLine =>
  verdict?.find(({ label }) => label !== "warning" && label !== "note") ?? {
    label: ok ? "ok" : "FAILED",
    text: "",
  };

export function Runs({ name, verdict, scenarios }: RunsPage): JSX.Element {
  const [index, setIndex] = useState(
    Math.max(
      scenarios.findIndex((each) => !each.ok),
      0,
    ),
  );
  const trace = scenarios[index];
  const good = scenarios.filter((each) => each.ok).length;
  return (
    <>
      <div class="title">
        <h1>{name ?? trace?.name ?? "No scenario was run"}</h1>
        {scenarios.length > 1 && (
          <label>
            {verdict === undefined
              ? `${good} of ${scenarios.length} ok`
              : plural(scenarios.length, "counterexample")}{" "}
            <select value={index} onChange={(event) => setIndex(Number(event.currentTarget.value))}>
              {scenarios.map((each, place) => (
                <option key={place} value={place}>
                  {each.ok ? "✓" : "✗"} {each.name}
                </option>
              ))}
            </select>
          </label>
        )}
      </div>
      <div class="lead">
        <Verdict lines={verdict ?? (trace ? [headline(trace)] : [])} />
      </div>
      {trace && <Run key={index} trace={trace} />}
    </>
  );
}
