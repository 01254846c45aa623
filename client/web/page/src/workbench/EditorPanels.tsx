// What stands beside the editor's text.

import type { JSX } from "preact";
import type { EditorDraft, Outline, TextProblem } from "../schema";
import { Icon, Panel, plural } from "../view/parts";
import { useCall } from "./api";
import { StepList, when } from "./common";

const STEPS_SHOWN = 30;

export function Findings({
  problems,
  outline,
  visit,
}: {
  problems: TextProblem[];
  outline: Outline | null;
  visit: (line: number) => void;
}): JSX.Element {
  return (
    <Panel
      name="plain"
      title="Check"
      hint={
        outline &&
        `${plural(outline.sessions.length, "session")}, ${plural(outline.steps.length, "step")}`
      }
    >
      {problems.length === 0 && (
        <p class="right">
          <Icon name="check" /> No problem found.
        </p>
      )}
      {problems.map(({ line, warning, message }, index) => (
        <button
          key={index}
          type="button"
          class={warning ? "problem" : "problem wrong"}
          onClick={() => visit(line)}
        >
          <b>Line {line}:</b> {message}
        </button>
      ))}
      {outline && <StepList steps={outline.steps.slice(0, STEPS_SHOWN)} />}
    </Panel>
  );
}

export function Permutations({
  permutations,
  run,
}: {
  permutations: string[][];
  run: (permutation: number) => void;
}): JSX.Element {
  return (
    <Panel name="plain" title="Permutations" hint="The Run above takes the first">
      <ul class="records">
        {permutations.map((steps, index) => (
          <li key={index}>
            <code class="grow">{steps.join(" ")}</code>
            <button
              type="button"
              aria-label={`Run permutation ${index + 1}`}
              onClick={() => run(index + 1)}
            >
              Run
            </button>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function Revisions({
  scenario,
  text,
  restore,
}: {
  scenario: string;
  text: string;
  restore: (text: string) => void;
}): JSX.Element {
  const revisions = useCall("revisions", { scenario }, "library").result?.revisions ?? [];
  return (
    <Panel name="plain" title="Revisions" hint="Restoring one loses no other">
      <ul class="records">
        {revisions.map((each) => (
          <li key={each.revision}>
            <span class="grow">
              Revision {each.revision} <span class="hint">{when(each.time)}</span>
            </span>
            <button
              type="button"
              aria-label={`Restore revision ${each.revision}`}
              disabled={unify(each.text) === text}
              onClick={() => restore(each.text)}
            >
              Restore
            </button>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

/** The editor has one kind of line end. */
export const unify = (text: string): string => text.replace(/\r\n?/g, "\n");

export function OtherDrafts({
  drafts,
  open,
}: {
  drafts: EditorDraft[];
  open: (text: string) => void;
}): JSX.Element {
  return (
    <Panel name="plain" title="Other drafts" hint="Opening one keeps the text that is here">
      <ul class="records">
        {drafts.map(({ editor, time, text }, index) => (
          <li key={editor}>
            <span class="grow">
              {plural(text.trimEnd().split("\n").length, "line")}{" "}
              <span class="hint">{when(time)}</span>
            </span>
            <button type="button" aria-label={`Open draft ${index + 1}`} onClick={() => open(text)}>
              Open
            </button>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
