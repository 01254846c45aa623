// What the frame means, in words: the step, what it set off, and any finding or verdict.

import type { ComponentChildren, JSX } from "preact";
import { memo } from "preact/compat";
import type { Film } from "../trace/film";
import { joints, type Spotlight } from "../trace/spotlight";
import type { Failure, Finding, Invariant } from "../schema";
import { Dependency, Order } from "./Dependency";
import { WaitInWords } from "./Locks";
import { Outcome } from "./Outcome";
import { capital, Icon, type IconName, Letter, plural, Sql, Who, Whom } from "./parts";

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

function LetteredEdges({ film, light }: { film: Film; light: Spotlight }): JSX.Element {
  return (
    <ol class="cycle">
      {[...light.letters].map(([edge, letter]) => (
        <li key={letter}>
          <Letter letter={letter} />
          <span>{edge.explanation}.</span>
          <Order film={film} edge={edge} />
        </li>
      ))}
    </ol>
  );
}

/** Where the spotlight is on its edges, they stand in for the lines that tell of them. */
function Cancellation({
  film,
  light,
  failure,
}: {
  film: Film;
  light: Spotlight;
  failure: Failure;
}): JSX.Element {
  const { explanation } = failure;
  const rest = explanation
    .split("\n")
    .slice(1)
    .filter((line) => !/^\s*step \d| -rw-> /.test(line));
  return (
    <Callout tone="warn" title={headingOf(explanation)}>
      {light.finding || light.edges.length < 2 ? (
        <Lines explanation={explanation} />
      ) : (
        <>
          <LetteredEdges film={film} light={light} />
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
  film,
  light,
  finding,
}: {
  film: Film;
  light: Spotlight;
  finding: Finding;
}): JSX.Element {
  const anomaly = film.trace.anomalies.includes(finding);
  const title = `${anomaly ? "Anomaly" : "Note"}: ${finding.name} (${finding.code})${finding.certain ? "" : ", not certain"}`;
  return (
    <Callout tone={anomaly ? "bad" : "warn"} title={title}>
      <LetteredEdges film={film} light={light} />
      {joints(light).map((names, index) => (
        <p key={index}>
          <Whom film={film} names={names.toReversed()} joint=" and " /> are one unit of work, so
          they count as one.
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

function Verdict({ film }: { film: Film }): JSX.Element {
  const { error, complete, gaps, anomalies, serial_order: order, problems, warnings } = film.trace;
  const remarks = [...problems, ...warnings].map(({ message }, index) => (
    <p key={index}>{capital(message)}</p>
  ));
  if (error !== null)
    return (
      <Callout tone="warn" title="No verdict">
        <p>{error}</p>
      </Callout>
    );
  return (
    <>
      {!complete && (
        <Callout tone="warn" title="The recording is incomplete">
          <p>{gaps.join(" ")}</p>
        </Callout>
      )}
      {complete && anomalies.length === 0 && film.trace.invariants.every((each) => each.holds) && (
        <Callout tone="good" title="No anomaly in this order">
          <p>
            {order && order.length <= 12 && (
              <>
                What committed is as if{" "}
                {order.length > 1 ? "they had run one at a time: " : "only this had run: "}
                <Whom film={film} names={order} joint=" then " />.{" "}
              </>
            )}
            Another order may still go wrong.
          </p>
        </Callout>
      )}
      {remarks.length > 0 && (
        <div class="remarks">
          {remarks.slice(0, MAX_ITEMS)}
          {remarks.length > MAX_ITEMS && (
            <details>
              <summary>{plural(remarks.length - MAX_ITEMS, "more remark")}</summary>
              {remarks.slice(MAX_ITEMS)}
            </details>
          )}
        </div>
      )}
    </>
  );
}

function Happenings({ film, frame }: { film: Film; frame: number }): JSX.Element {
  const mover = film.mover(frame);
  const released = (film.frames[frame] ?? []).flatMap((event) =>
    event.event === "ended" && event.step !== mover?.number ? (film.step(event.step) ?? []) : [],
  );
  const edges = film.edgesBy(frame).slice(film.edgesBy(frame - 1).length);
  const waits = film.state(frame)?.waits ?? [];
  return (
    <div class="happenings">
      {mover && (
        <p class="headline">
          <b>Step {mover.number}</b> <Who film={film} name={mover.session} />{" "}
          <Sql text={mover.sql} /> <Outcome film={film} step={mover} frame={frame} />
        </p>
      )}
      {mover && (mover.name ?? mover.note) && (
        <p>{capital([mover.name, mover.note].filter(Boolean).join(": "))}</p>
      )}
      {released.map((step) => (
        <p key={step.number}>
          That lets step {step.number} go on. <Who film={film} name={step.session} />{" "}
          <Outcome film={film} step={step} frame={frame} />
        </p>
      ))}
      {waits.slice(0, MAX_ITEMS).map((wait) => (
        <p key={wait.request}>
          <WaitInWords film={film} wait={wait} />
        </p>
      ))}
      {edges.slice(0, MAX_ITEMS).map((edge, index) => (
        <p key={index}>
          <Dependency film={film} edge={edge} />
        </p>
      ))}
      {edges.length > MAX_ITEMS && (
        <p class="hint">And {plural(edges.length - MAX_ITEMS, "more edge")}.</p>
      )}
    </div>
  );
}

function Opening({ film }: { film: Film }): JSX.Element {
  const { sessions } = film.trace;
  return (
    <div class="happenings">
      <p class="headline">
        <b>The set-up has run.</b> {plural(sessions.length, "session")}{" "}
        {sessions.length === 1 ? "is" : "are"} connected to PostgreSQL {film.trace.postgresql}.
        Press Step.
      </p>
    </div>
  );
}

export function Story({
  film,
  frame,
  light,
}: {
  film: Film;
  frame: number;
  light: Spotlight;
}): JSX.Element {
  const over = frame === film.last && film.finished;
  const { finding, failure } = light;
  const broken = film.trace.invariants.filter(
    (each) => !each.holds && (over || (each.step !== null && film.endedAt(each.step) <= frame)),
  );
  const deadlocks = film.deadlocks(frame);
  const others = film.reached(film.trace.anomalies, frame).filter((each) => each !== finding);
  const climax = finding ?? failure;
  const toldAlready = deadlocks.length > 0 || (climax && film.endedAt(climax.step) === frame);
  return (
    <div class="story" aria-live="polite">
      {frame === 0 ? (
        film.last > 0 || !film.finished ? (
          <Opening film={film} />
        ) : null
      ) : (
        !toldAlready && <Happenings film={film} frame={frame} />
      )}
      {deadlocks.map((deadlock, index) => (
        <Callout
          key={index}
          tone="bad"
          title={`Deadlock: PostgreSQL cancelled ${deadlock.victim ?? "one"}`}
        >
          {deadlock.cycle.map((wait) => (
            <p key={wait.request}>
              <WaitInWords film={film} wait={wait} />
            </p>
          ))}
        </Callout>
      ))}
      {failure && <Cancellation film={film} light={light} failure={failure} />}
      {finding && <Cycle film={film} light={light} finding={finding} />}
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
      {(over || (frame === film.last && film.trace.error !== null)) && <Verdict film={film} />}
    </div>
  );
}
