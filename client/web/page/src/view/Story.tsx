// What the frame means, in words: the step, what it set off, and any finding or verdict.

import type { ComponentChildren, JSX } from "preact";
import { memo } from "preact/compat";
import { type Playback, serverOf } from "../trace/playback";
import { unitLinks, type Highlight } from "../trace/highlight";
import type { Failure, Finding, Invariant, VerdictLine } from "../schema";
import { Dependency, Order } from "./Dependency";
import { WaitInWords } from "./Locks";
import { Outcome } from "./Outcome";
import { capital, Icon, type IconName, Letter, plural, Sql, Who, Whom } from "./parts";
import { Verdict, verdictOf } from "./Verdict";

const MAX_ITEMS = 3;

const TONES = { bad: "alert", warn: "alert", good: "check" } satisfies Record<string, IconName>;

function Callout(props: {
  tone: keyof typeof TONES;
  title: ComponentChildren;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class={`callout ${props.tone}`}>
      <h2>
        <Icon name={TONES[props.tone]} /> <span>{props.title}</span>
      </h2>
      {props.children}
    </div>
  );
}

/** The lines of an explanation that follow its heading. */
function Lines({ explanation }: { explanation: string }): JSX.Element {
  return (
    <ul class="lines">
      {explanation
        .split("\n")
        .slice(1)
        .map((line, index) => {
          const [, step, rest] = /^\s*(step \d+)?\s*(.*)/.exec(line) ?? [];
          return (
            <li key={index}>
              {step && <b>{step}</b>} {rest?.replace(/ -(\w+)-> /g, " ─$1→ ")}
            </li>
          );
        })}
    </ul>
  );
}

const headingOf = (explanation: string): string => capital(explanation.split("\n", 1)[0] ?? "");

function LetteredEdges({
  playback,
  highlight,
}: {
  playback: Playback;
  highlight: Highlight;
}): JSX.Element {
  return (
    <ol class="cycle">
      {[...highlight.letters].map(([edge, letter]) => (
        <li key={letter}>
          <Letter letter={letter} />
          <span>{edge.explanation}.</span>
          <Order playback={playback} edge={edge} />
        </li>
      ))}
    </ol>
  );
}

/** Where the highlight is on its edges, they stand in for the lines that tell of them. */
function Cancellation({
  playback,
  highlight,
  failure,
}: {
  playback: Playback;
  highlight: Highlight;
  failure: Failure;
}): JSX.Element {
  const { explanation } = failure;
  const rest = explanation
    .split("\n")
    .slice(1)
    .filter((line) => !/^\s*step \d| -rw-> /.test(line));
  return (
    <Callout tone="warn" title={headingOf(explanation)}>
      {highlight.finding || highlight.edges.length < 2 ? (
        <Lines explanation={explanation} />
      ) : (
        <>
          <LetteredEdges playback={playback} highlight={highlight} />
          {rest.map((line, index) => (
            <p key={index}>{capital(line.trim())}.</p>
          ))}
        </>
      )}
    </Callout>
  );
}

const Earlier = memo(function Earlier({ finding }: { finding: Finding }): JSX.Element {
  return (
    <Callout tone="bad" title={headingOf(finding.explanation)}>
      <Lines explanation={finding.explanation} />
    </Callout>
  );
});

const Cycle = memo(function Cycle({
  playback,
  highlight,
  finding,
}: {
  playback: Playback;
  highlight: Highlight;
  finding: Finding;
}): JSX.Element {
  const anomaly = playback.trace.anomalies.includes(finding);
  const title = `${anomaly ? "Anomaly" : "Note"}: ${finding.name} (${finding.code})${finding.certain ? "" : ", not certain"}`;
  return (
    <Callout tone={anomaly ? "bad" : "warn"} title={title}>
      <LetteredEdges playback={playback} highlight={highlight} />
      {unitLinks(highlight).map((names, index) => (
        <p key={index}>
          <Whom playback={playback} names={names.toReversed()} joint=" and " /> are one unit of
          work, so they count as one.
        </p>
      ))}
      {anomaly ? (
        <p>
          <b>
            {finding.cycle.length === 2
              ? "Each must come before the other."
              : "The order goes round in a circle."}
          </b>{" "}
          Run one at a time, in any order, they would not have done this.
        </p>
      ) : (
        <p>
          This cycle fails nothing: a guard caught the stale read, or a serial replay gave the same
          results.
        </p>
      )}
    </Callout>
  );
});

function Broken({ invariant }: { invariant: Invariant }): JSX.Element {
  return (
    <Callout
      tone="bad"
      title={`Invariant broken${invariant.name === null ? "" : `: ${invariant.name}`}`}
    >
      <p>
        {capital(invariant.kind)}: <Sql text={invariant.sql} />
      </p>
    </Callout>
  );
}

/** It is green only if nothing went wrong, whether or not the scenario expects it. */
function Ending({ playback }: { playback: Playback }): JSX.Element {
  const { trace } = playback;
  const { ok, error, anomalies, invariants, deadlocks = [], serial_order: order } = trace;
  const isRemark = ({ label }: VerdictLine): boolean => label === "warning";
  const all = verdictOf(trace);
  const lines = [...all.filter((line) => !isRemark(line)), ...all.filter(isRemark)];
  const clean =
    ok && anomalies.length + deadlocks.length === 0 && invariants.every((each) => each.holds);
  const failed = lines.some(({ label }) => label === "FAILED");
  return (
    <Callout tone={clean ? "good" : failed ? "bad" : "warn"} title="Verdict">
      <div class="verdict">
        <Verdict lines={lines.slice(0, MAX_ITEMS)} />
        {lines.length > MAX_ITEMS && (
          <details>
            <summary>{plural(lines.length - MAX_ITEMS, "more remark")}</summary>
            <Verdict lines={lines.slice(MAX_ITEMS)} />
          </details>
        )}
      </div>
      {error !== null && !trace.skipped && <p>{error}</p>}
      {clean && (
        <p>
          {order && order.length <= 12 && (
            <>
              What committed is as if{" "}
              {order.length > 1 ? "they had run one at a time: " : "only this had run: "}
              <Whom playback={playback} names={order} joint=" then " />.{" "}
            </>
          )}
          Another order may still go wrong.
        </p>
      )}
    </Callout>
  );
}

function FrameEvents({ playback, frame }: { playback: Playback; frame: number }): JSX.Element {
  const sentStep = playback.sentStep(frame);
  const released = (playback.frames[frame] ?? []).flatMap((event) =>
    (event.event === "ended" || event.event === "paused") && event.step !== sentStep?.number
      ? (playback.step(event.step) ?? [])
      : [],
  );
  const edges = playback.edgesBy(frame).slice(playback.edgesBy(frame - 1).length);
  const waits = playback.state(frame)?.waits ?? [];
  return (
    <div class="frame-events">
      {sentStep && (
        <p class="headline">
          <b>
            Step {sentStep.number}
            {frame > playback.sentAt(sentStep.number) && " goes on"}
          </b>{" "}
          <Who playback={playback} name={sentStep.session} /> <Sql text={sentStep.sql} />{" "}
          <Outcome playback={playback} step={sentStep} frame={frame} />
        </p>
      )}
      {sentStep && (sentStep.name ?? sentStep.note) && (
        <p>{capital([sentStep.name, sentStep.note].filter(Boolean).join(": "))}</p>
      )}
      {released.map((step) => (
        <p key={step.number}>
          That lets step {step.number} go on. <Who playback={playback} name={step.session} />{" "}
          <Outcome playback={playback} step={step} frame={frame} />
        </p>
      ))}
      {waits.slice(0, MAX_ITEMS).map((wait) => (
        <p key={wait.request}>
          <WaitInWords playback={playback} wait={wait} />
        </p>
      ))}
      {edges.slice(0, MAX_ITEMS).map((edge, index) => (
        <p key={index}>
          <Dependency playback={playback} edge={edge} />
        </p>
      ))}
      {edges.length > MAX_ITEMS && (
        <p class="hint">And {plural(edges.length - MAX_ITEMS, "more edge")}.</p>
      )}
    </div>
  );
}

function Opening({ playback }: { playback: Playback }): JSX.Element {
  const { sessions } = playback.trace;
  return (
    <div class="frame-events">
      <p class="headline">
        <b>The set-up has run.</b> {plural(sessions.length, "session")}{" "}
        {sessions.length === 1 ? "is" : "are"} connected to {serverOf(playback.trace)}. Press Step.
      </p>
    </div>
  );
}

export function Story({
  playback,
  frame,
  highlight,
}: {
  playback: Playback;
  frame: number;
  highlight: Highlight;
}): JSX.Element {
  const over = frame === playback.last && playback.finished;
  const { finding, failure } = highlight;
  const broken = playback.trace.invariants.filter(
    (each) => !each.holds && (over || (each.step !== null && playback.endedAt(each.step) <= frame)),
  );
  const deadlocks = playback.deadlocks(frame);
  const others = playback
    .reached(playback.trace.anomalies, frame)
    .filter((each) => each !== finding);
  const outcome = finding ?? failure;
  const toldAlready = deadlocks.length > 0 || (outcome && playback.endedAt(outcome.step) === frame);
  return (
    <div class="story" aria-live="polite">
      {frame === 0 ? (
        playback.last > 0 || !playback.finished ? (
          <Opening playback={playback} />
        ) : null
      ) : (
        !toldAlready && <FrameEvents playback={playback} frame={frame} />
      )}
      {deadlocks.map((deadlock, index) => (
        <Callout
          key={index}
          tone="bad"
          title={`Deadlock: ${serverOf(playback.trace).replace(/ [\d.]+$/, "")} cancelled ${deadlock.victim ?? "one"}`}
        >
          {deadlock.cycle.map((wait) => (
            <p key={wait.request}>
              <WaitInWords playback={playback} wait={wait} />
            </p>
          ))}
        </Callout>
      ))}
      {failure && <Cancellation playback={playback} highlight={highlight} failure={failure} />}
      {finding && <Cycle playback={playback} highlight={highlight} finding={finding} />}
      {others.length > 0 && (
        <details>
          <summary>{plural(others.length, "earlier cycle")}</summary>
          {others.slice(-20).map((each) => (
            <Earlier key={each.edges.join()} finding={each} />
          ))}
        </details>
      )}
      {broken.map((invariant, index) => (
        <Broken key={index} invariant={invariant} />
      ))}
      {(over || (frame === playback.last && playback.trace.error !== null)) && (
        <Ending playback={playback} />
      )}
    </div>
  );
}
