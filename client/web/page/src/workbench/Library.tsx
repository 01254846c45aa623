import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Deleted, Entry } from "../schema";
import { Markdown } from "../view/Markdown";
import { capital, plural } from "../view/parts";
import { groupBy } from "../trace/playback";
import { call, messageOf, useCall } from "./api";
import { Dialog, SAVED, ErrorMessage, useAction } from "./common";
import { goLater, href, useTitle } from "./route";
import { matches, searchable } from "./search";

const TAGS_SHOWN = 14;

/** The rest follow in the library's order. */
const CATEGORIES = new Map([
  ["saved", "Yours"],
  ["hermitage", "The classic anomalies"],
  ["applications", "Application bugs, and their fixes"],
  ["ddl", "Schema changes"],
]);

const categoryOf = (entry: Entry): string => entry.id.split("/", 1)[0] ?? "";

/** The search finds the rest. */
function commonTags(entries: Entry[]): string[] {
  const uses = groupBy(
    entries.flatMap((entry) => entry.tags),
    (tag) => tag,
  );
  return [...uses]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, TAGS_SHOWN)
    .map(([tag]) => tag)
    .sort();
}

async function importFile(file: File): Promise<string> {
  const text = new TextDecoder().decode(await file.arrayBuffer());
  if (/[\0\uFFFD]/.test(text)) throw new Error("this is not UTF-8 text; save it as UTF-8");
  return (await call("import", { name: file.name, text })).scenario;
}

/** Gives the address at which to see them. A bad file keeps no other out, and each is named. */
async function importFiles(files: File[]): Promise<string> {
  const scenarios: string[] = [];
  const faults: string[] = [];
  for (const file of files)
    await importFile(file).then(
      (scenario) => scenarios.push(scenario),
      (error: unknown) => faults.push(`“${file.name}” was not imported: ${messageOf(error)}.`),
    );
  if (faults.length > 0)
    throw new Error([...faults, `Imported ${scenarios.length} of ${files.length}.`].join("\n"));
  return files.length === 1 ? href("edit", { scenario: scenarios[0] }) : href("");
}

function Card({ entry }: { entry: Entry }): JSX.Element {
  const own = entry.id.startsWith(SAVED);
  return (
    <li class="panel">
      <h3>
        <a href={href(own ? "edit" : "run", { scenario: entry.id })}>{entry.name}</a>
      </h3>
      {entry.description !== null && (
        <Markdown text={entry.description.split("\n\n", 1)[0] ?? ""} />
      )}
      <p class="hint">
        <code>{entry.id.slice(entry.id.indexOf("/") + 1).replace(/\.(sql|yaml)$/, "")}</code>{" "}
        {entry.tags.join(" · ")}
      </p>
    </li>
  );
}

function Bin({ bin }: { bin: Deleted[] }): JSX.Element {
  const [toDestroy, doom] = useState<Deleted>();
  const [act, failure] = useAction();
  const ask = (operation: "undelete" | "purge", { name }: Deleted): void => {
    doom(undefined);
    act(() => call(operation, { scenario: SAVED + name }));
  };
  return (
    <details class="bin">
      <summary>Bin: {plural(bin.length, "deleted scenario")}</summary>
      <ErrorMessage message={failure} />
      <ul class="records panel">
        {bin.map((each) => (
          <li key={each.name}>
            <span class="grow">
              {each.name} <span class="hint">{plural(each.revisions, "revision")}</span>
            </span>
            <button
              type="button"
              aria-label={`Put back ${each.name}`}
              onClick={() => ask("undelete", each)}
            >
              Put back
            </button>
            <button type="button" aria-label={`Destroy ${each.name}`} onClick={() => doom(each)}>
              Destroy…
            </button>
          </li>
        ))}
      </ul>
      {toDestroy && (
        <Dialog title="Destroy it for good?" onClose={() => doom(undefined)}>
          <p>
            “{toDestroy.name}” goes, with its {plural(toDestroy.revisions, "revision")} and any
            draft. This cannot be undone.
          </p>
          <button type="button" class="primary" onClick={() => ask("purge", toDestroy)}>
            Destroy
          </button>
        </Dialog>
      )}
    </details>
  );
}

function Welcome(): JSX.Element {
  return (
    <div class="welcome">
      <h1>Watch a race happen</h1>
      <p>
        Each scenario runs on a real PostgreSQL. Step through it, change one thing, and see whether
        the anomaly goes away.
      </p>
      <div class="buttons">
        <a class="button primary" href={href("lesson")}>
          Start the lesson
        </a>
        <a class="button" href={href("run", { scenario: "applications/on-duty.yaml" })}>
          Step through write skew
        </a>
      </div>
    </div>
  );
}

export function Library(): JSX.Element {
  const { result, error } = useCall("list", {}, "library");
  const [query, setQuery] = useState("");
  const [tag, setTag] = useState<string>();
  const [act, failure] = useAction();
  const all = result?.scenarios ?? [];
  const tags = commonTags(all);
  const shown = all.filter(
    (entry) => (tag === undefined || entry.tags.includes(tag)) && matches(query, searchable(entry)),
  );
  const groups = groupBy(shown, categoryOf);

  useTitle("Library");
  return (
    <>
      <Welcome />
      <div class="buttons filter">
        <input
          type="search"
          aria-label="Search the library"
          placeholder="Search: deadlock, skip locked, upsert…"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <span class="hint grow" role="status">
          {result && plural(shown.length, "scenario")}
        </span>
        <a class="button" href={href("edit")}>
          New scenario
        </a>
        <label class="button">
          Import…
          <input
            type="file"
            class="unseen-input"
            accept=".sql,.yaml,.yml,.json,.spec"
            multiple
            onChange={({ currentTarget: input }) => {
              const files = [...(input.files ?? [])];
              input.value = "";
              act(() => goLater(importFiles(files)));
            }}
          />
        </label>
      </div>
      <div class="buttons tags" role="group" aria-label="Tags">
        {tags.map((each) => (
          <button
            key={each}
            type="button"
            aria-pressed={each === tag}
            onClick={() => setTag(each === tag ? undefined : each)}
          >
            {each}
          </button>
        ))}
      </div>
      <ErrorMessage message={error ?? failure} />
      {result && result.drafts.length > 0 && (
        <p class="buttons">
          Unsaved drafts:
          {result.drafts.map(({ scenario }) => (
            <a key={scenario} href={href("edit", { scenario })}>
              {scenario}
            </a>
          ))}
        </p>
      )}
      {result && result.bin.length > 0 && <Bin bin={result.bin} />}
      {[...new Set([...CATEGORIES.keys(), ...groups.keys()])].map(
        (category) =>
          groups.has(category) && (
            <section key={category} class="category">
              <h2>{CATEGORIES.get(category) ?? capital(category.replaceAll("-", " "))}</h2>
              <ul>
                {groups.get(category)?.map((entry) => (
                  <Card key={entry.id} entry={entry} />
                ))}
              </ul>
            </section>
          ),
      )}
      {result && shown.length === 0 && <p class="empty">No scenario matches.</p>}
    </>
  );
}
