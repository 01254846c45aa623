// Explore, shrink and fix: their progress, and the scenarios that they come back with.

import type { JSX } from "preact";
import type { Job } from "../schema";
import { capital, Panel } from "../view/parts";
import { Label, Verdict } from "../view/Verdict";
import { call, type JobKind, useCall } from "./api";
import {
  downloadScenario,
  keepCopy,
  startJob,
  StepList,
  subjectOfJob,
  ErrorMessage,
  useAction,
  when,
} from "./common";
import { type Offer, offersOf } from "./offers";
import { go, goLater, href, type Route, useTitle } from "./route";

/** An offer is a copy that may lack steps, conditions and invariants, so no job is run on it. */
function Offered({ job, offer }: { job: Job; offer: Offer }): JSX.Element {
  const [act, failure] = useAction();
  const { text, to } = offer;
  const made = job.kind === "fix" ? {} : { isolation: job.request?.isolation, job: job.job, to };
  const name = `${job.name} (${job.kind})`;
  const start = (kind: JobKind): Promise<void> =>
    startJob(kind, { ...subjectOfJob(job), to: kind === "shrink" ? to : undefined });
  const nextJobs = ({ explore: ["shrink", "fix"], shrink: ["fix"], fix: [] } as const)[job.kind];
  return (
    <Panel name="plain" title={capital(offer.title)}>
      <StepList steps={offer.lines} />
      {offer.detail && <p class="hint">{offer.detail}</p>}
      <div class="buttons">
        <button
          type="button"
          class="primary"
          onClick={() => go(href("run", { text, ...made, at: "end" }))}
        >
          Step through it
        </button>
        {nextJobs.map((kind) => (
          <button key={kind} type="button" onClick={() => act(() => start(kind))}>
            {capital(kind)}
          </button>
        ))}
        <button type="button" onClick={() => act(() => goLater(keepCopy(name, text)))}>
          Save a copy
        </button>
        <button type="button" onClick={() => act(() => downloadScenario(name, text))}>
          Download
        </button>
      </div>
      <ErrorMessage message={failure} />
    </Panel>
  );
}

function OneJob({ number }: { number: number }): JSX.Element {
  const { result: job, error } = useCall("job", { job: number }, "jobs");
  const [act, failure] = useAction();
  const running = job?.state === "running";
  const result = job?.result;
  const fix = result && "remedies" in result ? result : undefined;
  return (
    <>
      <div class="title">
        <h1>{job ? `${capital(job.kind)}: ${job.name}` : "Job"}</h1>
        {running && (
          <button type="button" onClick={() => act(() => call("stop", { job: number }))}>
            Stop
          </button>
        )}
      </div>
      <ErrorMessage message={error ?? failure ?? job?.failure} />
      {running && <progress aria-label="Searching" />}
      <div class="lead" role="status">
        {running && <p>{capital(job.progress ?? "starting…")}</p>}
        {job?.state === "stopped" && <p>Stopped.</p>}
        {fix?.failure && <p>To fix: {fix.failure.title}</p>}
        {result && <Verdict lines={result.verdict} />}
      </div>
      {result &&
        offersOf(result).map((offer, index) => <Offered key={index} job={job} offer={offer} />)}
      {fix && fix.rejected.length > 0 && (
        <Panel name="plain" title="Also tried">
          {fix.rejected.map(({ title, summary }, index) => (
            <p key={index}>
              {capital(title)}. {summary}
            </p>
          ))}
        </Panel>
      )}
    </>
  );
}

function AllJobs(): JSX.Element {
  const { result, error } = useCall("jobs", {}, "jobs");
  return (
    <>
      <h1>Jobs</h1>
      <p>
        Start one from any run. <b>Explore</b> tries every order of its steps, <b>Shrink</b> finds
        the fewest that still fail, and <b>Fix</b> finds changes that hold in every order.
      </p>
      <ErrorMessage message={error} />
      <ul class="records panel">
        {result?.jobs.map(({ job, time, kind, name, state, progress, failure, outcome }) => (
          <li key={job}>
            <span class="grow">
              <a href={href("jobs", { job })}>
                {capital(kind)}: {name}
              </a>
              <span class="hint">
                Job {job} · {when(time)}
              </span>
              <span class="hint">
                {state === "running" ? progress : (failure ?? outcome?.text)}
              </span>
            </span>
            <span class={state === "failed" ? "pill bad" : "pill"}>{state}</span>
            {outcome && <Label line={outcome} />}
          </li>
        ))}
      </ul>
    </>
  );
}

export function Jobs({ route }: { route: Route }): JSX.Element {
  const number = route.query.get("job");
  useTitle("Jobs");
  return (
    <div class="narrow">
      {number === null ? <AllJobs /> : <OneJob key={number} number={Number(number)} />}
    </div>
  );
}
