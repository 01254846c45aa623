import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Remembered } from "../schema";
import { levelOf } from "../trace/playback";
import { Label } from "../view/Verdict";
import { useCall } from "./api";
import { ErrorMessage, when } from "./common";
import { go, href, useTitle } from "./route";

/** An error may be just what was wanted, as when SERIALIZABLE stops an anomaly. */
function Outcome({ outcome, findings }: Remembered["summary"]): JSX.Element {
  return (
    <span class="pills">
      {[...new Set(findings)].map((finding) => (
        <span key={finding} class={finding.startsWith("error ") ? "pill warn" : "pill bad"}>
          {finding}
        </span>
      ))}
      {outcome && <Label line={outcome} />}
    </span>
  );
}

export function History(): JSX.Element {
  const { result, error } = useCall("history", {}, "history");
  const [picked, setPicked] = useState<number[]>([]);
  const toggle = (run: number): void =>
    setPicked(
      picked.includes(run) ? picked.filter((each) => each !== run) : [...picked.slice(-1), run],
    );

  useTitle("History");
  return (
    <div class="narrow">
      <div class="title pinned">
        <h1>History</h1>
        <button
          type="button"
          class="primary"
          disabled={picked.length < 2}
          onClick={() => go(href("compare", { a: Math.min(...picked), b: Math.max(...picked) }))}
        >
          Compare side by side
        </button>
      </div>
      <p>
        {result?.runs.length === 0
          ? "Nothing has been run yet."
          : "Open a run to see it as it happened, or tick two to compare them."}
      </p>
      <ErrorMessage message={error} />
      <ul class="records panel">
        {result?.runs.map(({ run, time, summary }) => (
          <li key={run}>
            <input
              type="checkbox"
              aria-label={`Compare run ${run}`}
              checked={picked.includes(run)}
              onChange={() => toggle(run)}
            />
            <span class="grow">
              <a href={href("run", { run, at: "end" })}>{summary.name}</a>
              <span class="hint">
                Run {run} ·{" "}
                {[levelOf(summary), summary.composed && "own schedule", when(time)]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
              <span class="hint">{summary.error ?? summary.outcome?.text}</span>
            </span>
            <Outcome {...summary} />
          </li>
        ))}
      </ul>
    </div>
  );
}
