// The report of "record" and "race": its verdict, and one finding at a time with its replay.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { capital, Icon, Panel, plural, Sql } from "../view/parts";
import type { PageFinding, RecordingPage } from "../schema";
import { Run } from "./Runs";

/** A race's title starts with the user's own command. */
const titleOf = (title: string, raced: boolean): string => (raced ? title : capital(title));

/** Of a race, only the text tells how the outcome differed. */
function Details({
  title,
  statements,
  text,
  replay,
  raced,
}: PageFinding & { raced: boolean }): JSX.Element {
  return (
    <>
      <Panel
        name="plain finding"
        title={titleOf(title, raced)}
        hint={replay ? "An example is replayed beneath" : "It has no replay"}
      >
        <dl>
          {statements.map(({ action, sql, tags }, index) => [
            <dt key={`action ${index}`}>{action}</dt>,
            <dd key={index}>
              <Sql text={sql} whole /> <span class="hint">{tags.join(", ")}</span>
            </dd>,
          ])}
        </dl>
        <details open={raced || !replay}>
          <summary>All that was recorded of it</summary>
          <pre>{text}</pre>
        </details>
      </Panel>
      {replay && <Run trace={replay} />}
    </>
  );
}

export function Recording({ raced = false, summary, findings }: RecordingPage): JSX.Element {
  const [index, setIndex] = useState(0);
  const chosen = findings[index];
  return (
    <>
      <h1>{raced ? "An application’s requests, raced" : "A recording of an application"}</h1>
      <Panel name="plain" title="Verdict">
        <pre>{summary}</pre>
      </Panel>
      {findings.length > 0 && (
        <div class="buttons findings" role="group" aria-label="Findings">
          {findings.map(({ title, count, fails }, place) => (
            <button
              key={place}
              type="button"
              aria-pressed={place === index}
              onClick={() => setIndex(place)}
            >
              {fails && <Icon name="alert" />} {titleOf(title, raced)}
              {!raced && `, ${plural(count, "time")}`}
            </button>
          ))}
        </div>
      )}
      {chosen && <Details key={index} {...chosen} raced={raced} />}
    </>
  );
}
