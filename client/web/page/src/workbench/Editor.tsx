import type { EditorView } from "@codemirror/view";
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSight } from "../assistant/sight";
import type { Outline, TextProblem } from "../schema";
import { Icon, Panel, plural } from "../view/parts";
import { useSettled } from "../view/settled";
import { call, messageOf, useCall } from "./api";
import { createEditor, formatOf, goToLine, replaceText, showProblems } from "./code";
import {
  download,
  SAVED,
  startJob,
  StepList,
  ErrorMessage,
  UNTITLED,
  useAction,
  when,
} from "./common";
import { inTurn, keepDraft, type Keeping } from "./draft";
import { NameDialog, PasteDialog } from "./EditorDialogs";
import { go, goLater, href, type Route, useTitle } from "./route";

const STEPS_SHOWN = 30;

const TEMPLATE = `-- @name Two buyers, one seat
create table seat (id int primary key, buyer text);
insert into seat values (1, null);

-- A trailing comment sends the statement to that session.
begin; -- T1
begin; -- T2
select buyer from seat where id = 1; -- T1
select buyer from seat where id = 1; -- T2
update seat set buyer = 'first' where id = 1; -- T1
commit; -- T1
update seat set buyer = 'second' where id = 1; -- T2
commit; -- T2
`;

function Findings({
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

function Permutations({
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

function Revisions({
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
const unify = (text: string): string => text.replace(/\r\n?/g, "\n");

function OpenScenario({
  scenario,
  stored,
  draft,
}: {
  scenario: string;
  stored: string;
  draft: string | null;
}): JSX.Element {
  const name = scenario.startsWith(SAVED) ? scenario.slice(SAVED.length) : undefined;
  const holder = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<EditorView>();
  const saved = useRef(unify(stored));
  const [text, setText] = useState(unify(draft ?? stored));
  const [keeping, setKeeping] = useState<Keeping>({ kept: true });
  const [dialog, setDialog] = useState<"paste" | "name">();
  const [act, failure] = useAction();
  const settled = useSettled(text);
  const { result: checked, busy } = useCall("check", { text: settled });
  const changed = text !== saved.current;
  const keep = useCallback(
    (next: string) => keepDraft(scenario, next === saved.current ? undefined : next, setKeeping),
    [scenario],
  );

  useLayoutEffect(() => {
    const editor = createEditor(holder.current ?? document.body, draft ?? stored, (next) => {
      setText(next);
      keep(next);
    });
    setView(editor);
    return () => editor.destroy();
  }, [keep, draft, stored]);
  // The lines of an older text would be marked in the wrong places.
  const current = !busy && settled === text ? checked : undefined;
  useLayoutEffect(() => {
    if (view && current) showProblems(view, current.problems);
  }, [view, current]);
  useSight({ scenario, text });
  useTitle(`Edit ${name ?? scenario}`);

  // The reader may type on while a call is under way, so these look at the text again after each.
  const now = (): string => view?.state.doc.toString() ?? text;
  const replace = (next: string): void => view && replaceText(view, next);
  const save = async (next: string): Promise<void> => {
    await inTurn(() => call("save", { name: name ?? "", text: next }));
    saved.current = next;
    keep(now());
  };
  const restore = async (old: string): Promise<void> => {
    while (now() !== saved.current) await save(now());
    replace(old);
    await save(unify(old));
  };
  const saveAs = async (wanted: string): Promise<string> => {
    const result = await inTurn(() => call("import", { name: wanted, text }));
    if (now() === text) keepDraft(scenario, undefined, setKeeping);
    return href("edit", { scenario: result.scenario });
  };
  const remove = (): Promise<string> =>
    inTurn(() => call("delete", { scenario })).then(() => href(""));
  const subject = changed || scenario === UNTITLED ? { scenario, text } : { scenario };
  const close = (): void => setDialog(undefined);
  const clean = name === undefined ? "Unchanged" : "Saved";
  return (
    <>
      <div class="title">
        <h1>
          {name ?? (scenario === UNTITLED ? "A new scenario" : scenario)}{" "}
          <span class="pill" role="status">
            {!keeping.kept ? "Keeping…" : changed ? "Draft kept" : clean}
          </span>
        </h1>
        <div class="buttons">
          <button type="button" class="primary" onClick={() => go(href("run", subject))}>
            <Icon name="play" /> Run
          </button>
          <button type="button" onClick={() => act(() => startJob("explore", subject))}>
            Explore
          </button>
          {name !== undefined && (
            <button type="button" disabled={!changed} onClick={() => act(() => save(text))}>
              Save
            </button>
          )}
          <button type="button" onClick={() => setDialog("name")}>
            Save as…
          </button>
          <button type="button" onClick={() => setDialog("paste")}>
            Paste SQL…
          </button>
          <button
            type="button"
            onClick={() =>
              download(`${(name ?? scenario).replace(/.*\/|\.\w+$/g, "")}.${formatOf(text)}`, text)
            }
          >
            Download
          </button>
          <button type="button" disabled={!changed} onClick={() => replace(saved.current)}>
            Discard draft
          </button>
          {name !== undefined && (
            <button
              type="button"
              title="Move it to the bin, with its revisions"
              onClick={() => act(() => goLater(remove()))}
            >
              Delete
            </button>
          )}
        </div>
      </div>
      <ErrorMessage message={failure ?? keeping.error} />
      <div class="editing">
        <div class="panel code" ref={holder} />
        <div>
          {checked && <Findings {...checked} visit={(line) => view && goToLine(view, line)} />}
          {checked?.outline && checked.outline.permutations.length > 0 && (
            <Permutations
              permutations={checked.outline.permutations}
              run={(permutation) => go(href("run", { ...subject, permutation }))}
            />
          )}
          {name !== undefined && (
            <Revisions scenario={scenario} text={text} restore={(old) => act(() => restore(old))} />
          )}
        </div>
      </div>
      {dialog === "paste" && <PasteDialog onText={replace} onClose={close} />}
      {dialog === "name" && (
        <NameDialog
          suggestion={checked?.outline?.name ?? ""}
          onName={(wanted) => goLater(saveAs(wanted))}
          onClose={close}
        />
      )}
    </>
  );
}

function Loader({ scenario }: { scenario: string }): JSX.Element {
  const [result, setResult] = useState<{ text: string | null; draft: string | null }>();
  const [error, setError] = useState<string>();
  useLayoutEffect(() => {
    inTurn(() => call("read", { scenario })).then(setResult, (failure: unknown) =>
      setError(messageOf(failure)),
    );
  }, [scenario]);
  if (result)
    return (
      <OpenScenario scenario={scenario} stored={result.text ?? TEMPLATE} draft={result.draft} />
    );
  return (
    <>
      <h1>Editor</h1>
      <ErrorMessage message={error} />
    </>
  );
}

export function Editor({ route }: { route: Route }): JSX.Element {
  const scenario = route.query.get("scenario") ?? UNTITLED;
  return <Loader key={scenario} scenario={scenario} />;
}
