import type { JSX } from "preact";
import { useCallback, useMemo, useState } from "preact/hooks";
import type { Run, Subject } from "../schema";
import { capital, Panel, Sql } from "../view/parts";
import { call, JOB_KINDS, type JobKind, useCall } from "./api";
import {
  download,
  keepCopy,
  SAVED,
  startJob,
  subjectOfJob,
  StepList,
  ErrorMessage,
  useAction,
} from "./common";
import { TEMPLATE } from "./Editor";
import { unify } from "./EditorPanels";
import { Experiment, frameOf, type Position, usePlayback } from "./Experiment";
import { go, goLater, href, placeIn, type Route, subjectOf, useTitle } from "./route";

const JOB_HINTS = {
  explore: "Try every order of these steps",
  shrink: "Find the fewest steps that still fail",
  fix: "Find changes that remove the failure",
};

/** Anyone can write a link, so only the library's own SQL runs unasked. */
const needsConsent = ({ scenario, text, schedule }: Subject): boolean =>
  text !== undefined || schedule !== undefined || !!scenario?.startsWith(SAVED);

/** Without the job that made its text, whose number means nothing in another workbench. */
const detached = (subject: Subject): Subject => ({ ...subject, job: undefined, to: undefined });

/** Whether the editor has the text that ran, which a link or an old run may have brought along. */
async function isInEditor(scenario: string, text: string): Promise<boolean> {
  const read = await call("read", { scenario }).catch(() => undefined);
  const { drafts } = await call("drafts", { scenario });
  const texts = [read ? (read.text ?? TEMPLATE) : "", ...drafts.map((draft) => draft.text)];
  return texts.map(unify).includes(unify(text));
}

function Preview({ subject }: { subject: Subject }): JSX.Element {
  const { result, error, busy } = useCall("compose", detached(subject));
  const outline = busy || error !== undefined ? undefined : result?.outline;
  useTitle(outline?.name);
  return (
    <div class="narrow">
      <h1>{outline?.name ?? "A composed schedule"}</h1>
      <ErrorMessage message={error} />
      {outline && (
        <>
          <p>
            This link holds SQL. Nothing has run yet: read it first.
            {subject.isolation !== undefined && ` The level will be ${subject.isolation}.`}
          </p>
          <p>
            <button type="button" class="primary" onClick={() => go(location.hash, true)}>
              Run it
            </button>
          </p>
          <Panel name="plain" title="Set-up">
            {outline.setup.map((sql, index) => (
              <div key={index}>
                <Sql text={sql} whole />
              </div>
            ))}
          </Panel>
          <Panel name="plain" title="Steps">
            <StepList steps={outline.steps} />
          </Panel>
          <details>
            <summary>The whole scenario, with any settings, conditions and invariants</summary>
            <pre>{result?.text}</pre>
          </details>
        </>
      )}
    </div>
  );
}

function Actions({
  run,
  request,
  frame,
  act,
}: {
  run: Run;
  /** What was last asked for, which may still be running. */
  request: Subject;
  frame: number;
  act: (action: () => Promise<unknown>) => void;
}): JSX.Element {
  const [copied, setCopied] = useState<{ request: Subject; frame: number }>();
  const { trace } = run;
  const copy = async (): Promise<void> => {
    // Without the token, which is this machine's key.
    await navigator.clipboard.writeText(
      `${location.origin}/${href("run", { ...detached(request), at: frame })}`,
    );
    setCopied({ request, frame });
  };
  const start = async (kind: JobKind): Promise<void> => {
    if (request.job === undefined) return startJob(kind, request);
    const own = subjectOfJob(await call("job", { job: request.job }));
    const to = kind === "shrink" ? request.to : undefined;
    return startJob(kind, { ...own, isolation: request.isolation ?? own.isolation, to });
  };
  const editable = async (): Promise<string> => {
    const { scenario, text, schedule } = request;
    if (schedule) return keepCopy(trace.name, (await call("compose", detached(request))).text);
    if (scenario !== undefined && (text === undefined || (await isInEditor(scenario, text))))
      return href("edit", { scenario });
    return keepCopy(trace.name, text ?? "");
  };
  return (
    <div class="buttons quiet">
      {JOB_KINDS.map((kind) => (
        <button
          key={kind}
          type="button"
          title={JOB_HINTS[kind]}
          onClick={() => act(() => start(kind))}
        >
          {capital(kind)}
        </button>
      ))}
      <button type="button" onClick={() => act(() => goLater(editable()))}>
        Edit
      </button>
      <button type="button" onClick={() => act(copy)}>
        {copied?.request === request && copied.frame === frame ? "Copied" : "Copy link"}
      </button>
      <button
        type="button"
        title="One HTML file that works offline"
        onClick={() =>
          act(async () =>
            download("isolate-run.html", (await call("report", { run: run.run })).html),
          )
        }
      >
        Export
      </button>
    </div>
  );
}

/** What stays the same as a reader changes the level and the schedule. */
const scenarioOf = ({ scenario, text, permutation }: Subject): string =>
  JSON.stringify([scenario, text, permutation]);

const rerun = (next: Subject): void => go(href("run", { ...next }));

function Running({ query }: { query: URLSearchParams }): JSX.Element {
  const asked = useMemo(() => subjectOf(query), [query]);
  const number = query.has("run") ? Number(query.get("run")) : undefined;
  const recalled = number !== undefined;
  const { result, error, busy } = useCall(
    recalled ? "recall" : asked.job === undefined ? "run" : "run_found",
    recalled ? { run: number } : asked,
  );
  // The last run stays on show while a change to it runs, but never stands in for another.
  const isRelated = (last: Run): boolean =>
    recalled ? last.run === number : scenarioOf(last.request) === scenarioOf(asked);
  const run = result && ((!busy && error === undefined) || isRelated(result)) ? result : undefined;
  const playback = usePlayback(run);
  const [act, failure] = useAction();

  // A change to the run keeps its place, unless the address gives another.
  const [place, setPlace] = useState<{ query: URLSearchParams; position: Position }>({
    query,
    position: placeIn(query),
  });
  if (place.query !== query)
    setPlace({ query, position: run && !query.has("at") ? place.position : placeIn(query) });
  const { position } = place;
  const setPosition = useCallback(
    (to: Position) => setPlace((old) => ({ ...old, position: to })),
    [],
  );

  useTitle(run?.trace.name);
  if (!run || !playback)
    return (
      <>
        <h1>{error === undefined ? "Running…" : "This cannot run"}</h1>
        <ErrorMessage message={error} />
      </>
    );
  const subject = busy && !recalled ? asked : run.request;
  return (
    <div aria-busy={busy}>
      <div class="title">
        <h1>{run.trace.name}</h1>
        <Actions run={run} request={subject} frame={frameOf(playback, position)} act={act} />
      </div>
      {subject.job !== undefined && (
        <p class="hint">
          This is a copy that <a href={href("jobs", { job: subject.job })}>job {subject.job}</a>{" "}
          made. Explore, Shrink and Fix work on your own scenario.
        </p>
      )}
      <ErrorMessage message={error ?? failure} />
      <Experiment {...{ run, playback, subject, position, setPosition }} change={rerun} />
    </div>
  );
}

export function RunPage({ route }: { route: Route }): JSX.Element {
  const subject = subjectOf(route.query);
  return !route.asked && needsConsent(subject) ? (
    <Preview subject={subject} />
  ) : (
    <Running query={route.query} />
  );
}
