// The plans and protocol messages of the frame's steps, and the server's log so far.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { errorCodeOf, type Playback } from "../trace/playback";
import type { Step } from "../schema";
import { asides } from "./Outcome";
import { Choice, Panel, Scroller, Who } from "./parts";

const MAX_LOG_ENTRIES = 40;

type Entry = [Step, string];

/** The steps that end in the frame. */
const ending = (playback: Playback, frame: number): Step[] =>
  (playback.frames[frame] ?? []).flatMap((event) =>
    event.event === "ended" ? (playback.step(event.step) ?? []) : [],
  );

function logOf(playback: Playback, frame: number): Entry[] {
  const lines = (step: Step, waiting: boolean): string[] =>
    (playback.identities?.log ?? [])
      .filter((line) => line.step === step.number && line.waiting === waiting)
      .map((line) => `LOG: ${line.message}`);
  return playback.frames
    .slice(0, frame + 1)
    .flat()
    .flatMap((event): Entry[] => {
      const step = playback.step(event.step);
      if (step && event.event === "sent") return lines(step, true).map((line) => [step, line]);
      if (!step || event.event !== "ended") return [];
      const error =
        step.sqlstate === null ? [] : [`ERROR: ${errorCodeOf(step)}: ${step.message ?? ""}`];
      return [...lines(step, false), ...step.notices, ...error, ...asides(step)].map((line) => [
        step,
        line,
      ]);
    })
    .slice(-MAX_LOG_ENTRIES);
}

const VIEWS = {
  plan: {
    empty: "No plan ran to its end at this step.",
    entries: (playback: Playback, frame: number): Entry[] =>
      ending(playback, frame).flatMap((step) =>
        (step.plans ?? []).map(
          ({ plan, nested }): Entry => [step, nested ? `(nested) ${plan}` : plan],
        ),
      ),
  },
  protocol: {
    empty: "No exchange of messages was kept for this step.",
    entries: (playback: Playback, frame: number): Entry[] =>
      ending(playback, frame).flatMap((step): Entry[] =>
        step.protocol ? [[step, step.protocol.join("\n")]] : [],
      ),
  },
  "server log": { empty: "The server has had nothing to say.", entries: logOf },
};

type ViewName = keyof typeof VIEWS;

export function Internals({ playback, frame }: { playback: Playback; frame: number }): JSX.Element {
  const [name, setName] = useState<ViewName>("plan");
  const entries = VIEWS[name].entries(playback, frame);
  return (
    <Panel
      name="internals"
      title="Inside the server"
      hint={
        <Choice
          label="Show"
          options={Object.keys(VIEWS) as ViewName[]}
          chosen={name}
          onChoose={setName}
        />
      }
    >
      {entries.length === 0 ? (
        <p class="empty">{VIEWS[name].empty}</p>
      ) : (
        <Scroller label={name}>
          {entries.map(([step, text], index) => (
            <div key={index} class="entry">
              <span>
                <Who playback={playback} name={step.session} /> step {step.number}
              </span>
              <pre>{text}</pre>
            </div>
          ))}
        </Scroller>
      )}
    </Panel>
  );
}
