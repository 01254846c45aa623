// What came of a step, as far as a frame knows.

import type { JSX } from "preact";
import { errorCodeOf, type Playback } from "../trace/playback";
import type { Result, Step } from "../schema";
import { clip, Datum, Icon, plural, Whom } from "./parts";

const ROWS_SHOWN = 5;

function Rows({ result }: { result: Result }): JSX.Element {
  const shown = result.rows.slice(0, ROWS_SHOWN);
  if (result.columns.length === 0) return <span class="tag">→ {result.tag}</span>;
  if (result.row_count === 0) return <span class="tag">→ no rows</span>;
  return (
    <span class="rows">
      {shown.map((row, index) => (
        <span key={index}>
          {row.map((value, column) => (
            <span key={column} class="field">
              {result.columns[column]}{" "}
              <b>
                <Datum value={value} />
              </b>
            </span>
          ))}
        </span>
      ))}
      {result.row_count > shown.length && (
        <span class="tag">and {plural(result.row_count - shown.length, "more row")}</span>
      )}
    </span>
  );
}

/** "commit; → COMMIT" tells nothing, unlike "commit; → ROLLBACK". */
const isEcho = ({ sql, tag }: Step): boolean =>
  /^(BEGIN|COMMIT|ROLLBACK)$/.test(tag ?? "") && sql.toUpperCase().startsWith(tag ?? "");

/** What the server added to the step's error, as psql labels it, and who was notified. */
export function asides({ detail, hint, notifications = [] }: Step): string[] {
  return [
    detail && `DETAIL: ${detail}`,
    hint && `HINT: ${hint}`,
    ...notifications.map(
      ({ to, channel, payload }) => `${to} is notified on ${channel}${payload && `: ${payload}`}`,
    ),
  ].flatMap((line) => line ?? []);
}

export function Outcome({
  playback,
  step,
  frame,
}: {
  playback: Playback;
  step: Step;
  frame: number;
}): JSX.Element {
  const ended = playback.endedAt(step.number);
  const blockers = <Whom playback={playback} names={playback.blockers(step.number, frame)} />;
  const pausedAt = playback.pausedAt(step.number, frame);
  const pauses = playback.pausesBy(step.number, frame);
  if (pausedAt !== undefined)
    return (
      <span class="waits">
        <Icon name="wait" /> pauses {pausedAt}
      </span>
    );
  if (frame < ended)
    return (
      <span class="waits">
        <Icon name="wait" />{" "}
        {playback.blockers(step.number, frame).length > 0 ? (
          <>waits for {blockers}</>
        ) : (
          "did not end"
        )}
      </span>
    );
  return (
    <>
      {pauses.length > 0 && (
        <span class="waited">paused {pauses.map((pause) => pause.at).join(", ")}</span>
      )}
      {playback.blockers(step.number, frame).length > 0 && (
        <span class="waited">
          waited for {blockers}
          {playback.sentStep(ended) !== step &&
            ` until step ${playback.sentStep(ended)?.number ?? ""}`}
          {step.raced && ", in a race with other waiters"}
        </span>
      )}
      {step.earlier_results
        .filter((result) => result.columns.length > 0)
        .map((result, index) => (
          <Rows key={index} result={result} />
        ))}
      {step.sqlstate === null ? (
        !isEcho(step) && <Rows result={step} />
      ) : (
        <span class="error">
          <Icon name="cross" /> <b>{errorCodeOf(step)}</b> {step.message}
        </span>
      )}
      {asides(step).map((aside, index) => (
        <span key={index} class="aside">
          {clip(aside, 300)}
        </span>
      ))}
    </>
  );
}
