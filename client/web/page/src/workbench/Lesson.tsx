// The guided lesson. Each section is a Markdown file in three parts: idea, tasks and moral.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Subject } from "../schema";
import deadlock from "../../lesson/deadlock.md";
import engines from "../../lesson/engines.md";
import lostUpdate from "../../lesson/lost-update.md";
import pivot from "../../lesson/pivot.md";
import snapshots from "../../lesson/snapshots.md";
import versions from "../../lesson/versions.md";
import writeSkew from "../../lesson/write-skew.md";
import { Markdown } from "../view/Markdown";
import { Choice } from "../view/parts";
import type { PanelName } from "../view/RunView";
import { useCall } from "./api";
import { ErrorMessage } from "./common";
import { Experiment, type Position, usePlayback } from "./Experiment";
import { href, placeIn, type Route, useTitle } from "./route";

interface Section {
  title: string;
  text: string;
  scenario: string;
  panels: PanelName[];
  /** The level at which it starts, if the reader may choose the engine. */
  compared?: string;
}

const SECTIONS: Section[] = [
  {
    title: "Two transactions, one row",
    text: versions,
    scenario: "hermitage/aborted-read.sql",
    panels: ["tables", "versions"],
  },
  {
    title: "Snapshots",
    text: snapshots,
    scenario: "hermitage/read-skew.sql",
    panels: ["tables", "versions"],
  },
  {
    title: "The lost update",
    text: lostUpdate,
    scenario: "applications/withdrawals.yaml",
    panels: ["tables", "graph", "versions"],
  },
  {
    title: "Deadlock",
    text: deadlock,
    scenario: "deadlocks/opposite-order.yaml",
    panels: ["tables", "locks"],
  },
  {
    title: "Write skew",
    text: writeSkew,
    scenario: "applications/on-duty.yaml",
    panels: ["tables", "graph", "versions"],
  },
  {
    title: "SERIALIZABLE and the pivot",
    text: pivot,
    scenario: "serializable/read-only-anomaly.yaml",
    panels: ["graph", "locks"],
  },
  {
    title: "Another engine",
    text: engines,
    scenario: "hermitage/lost-update.sql",
    panels: ["tables", "graph", "locks"],
    compared: "repeatable read",
  },
];

/** On MySQL, what runs is the scenario's text under a directive that says so. */
function Engines(props: {
  scenario: string;
  subject: Subject;
  change: (subject: Subject) => void;
}): JSX.Element {
  const { scenario, subject, change } = props;
  const { result: file } = useCall("read", { scenario });
  const { text, ...rest } = subject;
  return (
    <div class="title" aria-busy={!file}>
      {file && (
        <Choice
          label="Engine"
          options={["PostgreSQL", "MySQL"]}
          chosen={text === undefined ? "PostgreSQL" : "MySQL"}
          onChoose={(engine) =>
            change(engine === "MySQL" ? { ...rest, text: `-- @engine mysql\n${file.text}` } : rest)
          }
        />
      )}
    </div>
  );
}

function Figure({ scenario, panels, compared, start }: Section & { start: number }): JSX.Element {
  const [chosen, change] = useState<Subject>({ scenario });
  const asked = { ...(compared && { isolation: compared }), ...chosen };
  const { result: run, error, busy } = useCall("run", asked);
  const playback = usePlayback(run);
  const [position, setPosition] = useState<Position>(start);
  return (
    <figure aria-busy={busy}>
      {compared && <Engines scenario={scenario} subject={asked} change={change} />}
      <ErrorMessage message={error} />
      {run && playback && (
        <Experiment
          {...{ run, playback, change, position, setPosition, panels }}
          subject={busy ? asked : run.request}
        />
      )}
    </figure>
  );
}

export function Lesson({ route }: { route: Route }): JSX.Element {
  const number = Number(route.query.get("section") ?? 1);
  const section = SECTIONS[number - 1];
  const next = SECTIONS[number];
  const [idea = "", tasks = "", moral = ""] = section?.text.split("\n---\n") ?? [];

  useTitle(section?.title);
  return (
    <>
      <nav class="sections" aria-label="Sections">
        {SECTIONS.map(({ title }, index) => (
          <a
            key={title}
            href={href("lesson", { section: index + 1 })}
            aria-current={index + 1 === number ? "step" : undefined}
          >
            <b>{index + 1}</b> <span>{title}</span>
          </a>
        ))}
      </nav>
      <h1>{section?.title ?? "There is no such section"}</h1>
      {section && (
        <div class="lesson" key={number}>
          <div class="reading">
            <Markdown text={idea} />
            <div class="panel tasks">
              <h2>Try it</h2>
              <Markdown text={tasks} />
            </div>
          </div>
          <Figure {...section} start={placeIn(route.query)} />
          <div class="reading">
            <div class="panel">
              <h2>What to remember</h2>
              <Markdown text={moral} />
            </div>
            <p>
              <a
                class="button primary"
                href={next ? href("lesson", { section: number + 1 }) : href("matrix")}
                onClick={() => scrollTo(0, 0)}
              >
                Next: {next?.title ?? "what each level prevents"}
              </a>
            </p>
          </div>
        </div>
      )}
    </>
  );
}
