import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Cell } from "../schema";
import { capital, Icon } from "../view/parts";
import { groupBy } from "../trace/playback";
import { useCall } from "./api";
import { ErrorMessage } from "./common";
import { href, useTitle } from "./route";

function Result({ cell }: { cell: Cell }): JSX.Element {
  const occurs = cell.only_if_writing ? "occurs if writing" : "occurs";
  const word = cell.appeared === null ? "no verdict" : cell.appeared ? occurs : "prevented";
  const address = href("run", {
    scenario: cell.example ?? undefined,
    isolation: cell.isolation,
    at: "end",
  });
  return (
    <td class={cell.appeared === false ? "prevented" : "occurs"}>
      <a href={address} aria-label={`${cell.name} at ${cell.isolation}: ${word}`}>
        <Icon name={cell.appeared === false ? "check" : "alert"} /> {word}
        {cell.appeared !== null && cell.matches === false && ", against Hermitage"}
      </a>
    </td>
  );
}

export function Matrix(): JSX.Element {
  const [round, setRound] = useState(0);
  const { result: answer, error, busy } = useCall("matrix", {}, undefined, round);
  const result = error === undefined && answer && "cells" in answer ? answer : undefined;

  useTitle("Matrix");
  return (
    <div class="narrow">
      <div class="title">
        <h1>What each level prevents</h1>
        <button type="button" disabled={busy} onClick={() => setRound(round + 1)}>
          Run again
        </button>
      </div>
      <p role="status">
        {busy
          ? "Running every scenario at every level…"
          : result &&
            `Every cell has just been run on ${result.server}. Choose one to step through it.`}
      </p>
      <ErrorMessage message={error} />
      {result && (
        <table class="matrix panel" aria-busy={busy}>
          <thead>
            <tr>
              <th scope="col">Anomaly</th>
              {[...new Set(result.cells.map((cell) => cell.isolation))].map((level) => (
                <th key={level} scope="col">
                  {capital(level)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {[...groupBy(result.cells, (cell) => cell.code)].map(([code, cells]) => (
              <tr key={code}>
                <th scope="row">
                  {capital(cells[0]?.name ?? "")} <span class="hint">{code}</span>
                </th>
                {cells.map((cell) => (
                  <Result key={cell.isolation} cell={cell} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </div>
  );
}
