import type { EditorView } from "@codemirror/view";
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSight } from "../assistant/sight";
import { Icon } from "../view/parts";
import { useSettled } from "../view/settled";
import { call, messageOf, useCall } from "./api";
import { createEditor, goToLine, replaceText, showProblems } from "./code";
import { downloadScenario, SAVED, startJob, ErrorMessage, UNTITLED, useAction } from "./common";
import { EDITOR, inTurn, keepDraft, type Keeping, lastEditor, setAside, unsent } from "./draft";
import { NameDialog, PasteDialog } from "./EditorDialogs";
import { Findings, OtherDrafts, Permutations, Revisions, unify } from "./EditorPanels";
import { go, goLater, href, type Route, useTitle } from "./route";

export const TEMPLATE = `-- @name Two buyers, one seat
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
  const { result: checked, busy } = useCall("check", { text: settled, scenario });
  const latest = useCall("read", { scenario }, "library").result;
  const drafts = useCall("drafts", { scenario }, "drafts").result?.drafts;
  // The draft that the text was taken from, which the first change here takes the place of.
  const source = useRef(draft ?? undefined);
  const changed = text !== saved.current;
  const keep = useCallback(
    (next: string) => {
      const own = next === saved.current ? undefined : next;
      keepDraft({ scenario, text: own, replaces: source.current }, setKeeping);
      source.current = undefined;
    },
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
  // Another tab may have taken this draft over, and then changed or dropped it.
  useLayoutEffect(() => {
    const own = view?.state.doc.toString();
    if (!drafts || own === undefined || own === saved.current || unsent.has(scenario)) return;
    if (!drafts.some((each) => unify(each.text) === own)) keep(own);
  }, [drafts, view, scenario, keep]);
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
    saved.current = text;
    keep(now());
    return href("edit", { scenario: result.scenario });
  };
  const exchange = async (next: string, draftOfIt?: string): Promise<void> => {
    for (let aside = saved.current; now() !== aside; ) await setAside(scenario, (aside = now()));
    source.current = draftOfIt;
    replace(next);
  };
  const remove = (): Promise<string> =>
    inTurn(() => call("delete", { scenario })).then(() => href(""));
  const subject =
    changed || name !== undefined || scenario === UNTITLED ? { scenario, text } : { scenario };
  const close = (): void => setDialog(undefined);
  const clean = name === undefined ? "Unchanged" : "Saved";
  const outdated = typeof latest?.text === "string" && unify(latest.text) !== text;
  const others = (drafts ?? []).filter(
    (each) => each.editor !== EDITOR && unify(each.text) !== text,
  );
  const status = (): string => {
    if (!keeping.kept) return keeping.error === undefined ? "Keeping…" : "Not kept";
    if (latest?.deleted) return "In the bin";
    return changed ? "Draft kept" : outdated ? "An older revision" : clean;
  };

  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent): void => {
      if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return;
      event.preventDefault();
      if (name === undefined) setDialog(dialog ?? "name");
      else act(() => save(now()));
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
  return (
    <>
      <div class="title">
        <h1>
          {name ?? (scenario === UNTITLED ? "A new scenario" : scenario)}{" "}
          <span class="pill" role="status">
            {status()}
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
            <button
              type="button"
              title="Ctrl-S"
              disabled={!changed && !outdated}
              onClick={() => act(() => save(text))}
            >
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
            onClick={() => act(() => downloadScenario(name ?? scenario, text, scenario))}
          >
            Download
          </button>
          <button type="button" disabled={!changed} onClick={() => replace(saved.current)}>
            Discard draft
          </button>
          {latest?.deleted && (
            <button type="button" onClick={() => act(() => call("undelete", { scenario }))}>
              Put back
            </button>
          )}
          {name !== undefined && !latest?.deleted && (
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
          {others.length > 0 && (
            <OtherDrafts drafts={others} open={(other) => act(() => exchange(other, other))} />
          )}
          {name !== undefined && (
            <Revisions scenario={scenario} text={text} restore={(old) => act(() => restore(old))} />
          )}
        </div>
      </div>
      {dialog === "paste" && <PasteDialog onText={exchange} onClose={close} />}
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
    inTurn(async () => {
      const [read, { drafts }] = [
        await call("read", { scenario }),
        await call("drafts", { scenario }),
      ];
      const own =
        unsent.get(scenario) ?? drafts.find(({ editor }) => editor === lastEditor(scenario));
      return { text: read.text, draft: own ? (own.text ?? null) : read.draft };
    }).then(setResult, (failure: unknown) => setError(messageOf(failure)));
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
