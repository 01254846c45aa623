// A conversation, and beside it the scenario that it is making.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ChatDraft } from "../schema";
import { useHighlight } from "../trace/highlight";
import type { Playback } from "../trace/playback";
import { Icon, IconButton, Panel, Sql } from "../view/parts";
import { Timeline } from "../view/Timeline";
import { Verdict } from "../view/Verdict";
import { call, useCall } from "../workbench/api";
import { ErrorMessage, useAction } from "../workbench/common";
import { NameDialog } from "../workbench/EditorDialogs";
import { usePlayback } from "../workbench/Experiment";
import { go, href, useTitle } from "../workbench/route";
import { Conversation, StartOver } from "./Conversation";
import type { Sight } from "./operations";

function Ending({ run, playback }: { run: number; playback: Playback }): JSX.Element {
  const frame = playback.last;
  const highlight = useHighlight(playback, frame);
  const seek = (at: number): void => go(href("run", { run, at }));
  return (
    <Timeline {...{ playback, frame, highlight, seek }} chosen={undefined} arranger={undefined} />
  );
}

function Steps({ run }: { run: number }): JSX.Element {
  const { result, error } = useCall("recall", { run });
  const playback = usePlayback(result);
  return playback ? <Ending run={run} playback={playback} /> : <ErrorMessage message={error} />;
}

function Draft({
  draft: { text, outcome, run, scenario },
  place,
  onSaved,
}: {
  draft: ChatDraft;
  place: number;
  onSaved: () => void;
}): JSX.Element {
  const checked = useCall("check", { text }).result;
  const [naming, setNaming] = useState(false);
  const [act, failure] = useAction();
  const [trying, setTrying] = useState(false);
  const test = (): Promise<unknown> => {
    setTrying(true);
    return call("chat_try", { draft: place }).finally(() => setTrying(false));
  };
  const save = async (name: string): Promise<void> => {
    await call("import", { name, text });
    setNaming(false);
    onSaved();
  };
  return (
    <>
      <div class="buttons">
        <button type="button" disabled={trying} onClick={() => act(test)}>
          <Icon name="play" /> {trying ? "Running…" : "Test run"}
        </button>
        <button type="button" disabled={scenario !== undefined} onClick={() => setNaming(true)}>
          Save…
        </button>
        <span class={scenario === undefined ? "pill warn" : "pill good"} role="status">
          {scenario === undefined ? "Not saved" : "Saved"}
        </span>
        {scenario !== undefined && <a href={href("edit", { scenario })}>Open it in the editor</a>}
      </div>
      <ErrorMessage message={failure} />
      <div class="panel text">
        <Sql text={text} whole />
        {checked?.problems.map(({ line, warning, message }, index) => (
          <p key={index} class={warning ? "hint" : "wrong"}>
            <b>Line {line}:</b> {message}
          </p>
        ))}
      </div>
      <Panel
        name="trial"
        title="Test run"
        hint={run !== undefined && <a href={href("run", { run })}>Step through run {run}</a>}
      >
        {outcome ? <Verdict lines={outcome} /> : <p class="empty">This draft has not been run.</p>}
      </Panel>
      {run !== undefined && <Steps key={run} run={run} />}
      {naming && (
        <NameDialog
          suggestion={checked?.outline?.name ?? ""}
          onName={save}
          onClose={() => setNaming(false)}
        />
      )}
    </>
  );
}

export function Build(): JSX.Element {
  const [saves, setSaves] = useState(0);
  const answer = useCall("chat", { chat: "build" }, "chat", saves);
  const { drafts = [], writing = null } = answer.result ?? {};
  // A reader who has turned back stays there until another draft comes.
  const [turned, setTurned] = useState({ place: 0, among: 0 });
  const place = turned.among === drafts.length ? turned.place : drafts.length - 1;
  const turn = (by: number): void => setTurned({ place: place + by, among: drafts.length });
  const draft = drafts[place];
  const sight = (): Sight =>
    draft?.run === undefined ? { text: draft?.text } : { run: draft.run };

  useTitle("Build");
  return (
    <div class="build">
      <section class="panel chat" aria-label="Build a scenario">
        <div class="buttons">
          <h1 class="grow">Build a scenario</h1>
          <a href={href("assistant")}>Settings</a>
          <StartOver chat="build" state={answer.result} />
        </div>
        <Conversation chat="build" answer={answer} sight={sight}>
          <p>Describe a race, such as “two buyers take the last seat”, or paste your own SQL.</p>
          <p>The model writes a scenario, runs it on a real server, and corrects it.</p>
        </Conversation>
      </section>
      <section class="side" aria-label="The scenario">
        <div class="buttons turner">
          <h2 class="grow">
            {writing !== null
              ? "Writing…"
              : draft
                ? `Draft ${place + 1} of ${drafts.length}`
                : "The scenario"}
          </h2>
          {drafts.length > 1 && writing === null && (
            <>
              <IconButton
                icon="back"
                label="Earlier draft"
                disabled={place === 0}
                onClick={() => turn(-1)}
              />
              <IconButton
                icon="step"
                label="Later draft"
                disabled={place === drafts.length - 1}
                onClick={() => turn(1)}
              />
            </>
          )}
        </div>
        {writing !== null && (
          <div class="panel text">
            <Sql text={writing} whole />
          </div>
        )}
        {draft ? (
          <div class="side" hidden={writing !== null}>
            <Draft key={draft.text} {...{ draft, place }} onSaved={() => setSaves(saves + 1)} />
          </div>
        ) : (
          writing === null && <p class="panel empty">It will take shape here.</p>
        )}
      </section>
    </div>
  );
}
