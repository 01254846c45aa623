// The report of "run", or of a search and its counterexamples.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { plural } from "../view/parts";
import { RunView } from "../view/RunView";
import { Verdict } from "../view/Verdict";
import { levelOf, Playback, serverOf } from "../trace/playback";
import type { RunsPage, Trace } from "../schema";

export function Run({ trace }: { trace: Trace }): JSX.Element {
  const playback = useMemo(() => new Playback(trace), [trace]);
  const [frame, seek] = useState(Infinity);
  return (
    <RunView
      {...{ playback, frame, seek }}
      controls={
        <span class="hint">
          {serverOf(trace)}
          {trace.isolation !== null && `, ${levelOf(trace) ?? ""}`}
        </span>
      }
    />
  );
}

/** Runs may share a name, as a spec's permutations do. */
function entryOf(trace: Trace, all: Trace[]): string {
  const { name, source, permutation } = trace;
  return [
    name,
    all.some((each) => each.name === name && each.source !== source) && source,
    permutation && `permutation ${permutation.number}: ${permutation.steps.join(" ")}`,
  ]
    .filter(Boolean)
    .join(", ");
}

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
                  {each.ok ? "✓" : "✗"} {entryOf(each, scenarios)}
                </option>
              ))}
            </select>
          </label>
        )}
      </div>
      {verdict && (
        <div class="lead">
          <Verdict lines={verdict} />
        </div>
      )}
      {trace && <Run key={index} trace={trace} />}
    </>
  );
}
