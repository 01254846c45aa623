// Runs that another client, such as an agent, has open. The page follows each move.

import type { JSX } from "preact";
import { useCallback, useMemo, useState } from "preact/hooks";
import { useSight } from "../assistant/sight";
import { RunView } from "../view/RunView";
import { Playback } from "../trace/playback";
import { useCall } from "./api";
import { sticky } from "./Experiment";
import { useTitle } from "./route";

function Followed({ handle }: { handle: number }): JSX.Element {
  const { result, error } = useCall("inspect", { handle }, "open_runs");
  const playback = useMemo(() => result && new Playback(result.trace, null, false), [result]);
  const [frame, setFrame] = useState(Infinity);
  const seek = useCallback((to: number) => playback && setFrame(sticky(playback, to)), [playback]);
  const following = frame >= (playback?.last ?? 0);
  useSight({ handle });
  return (
    <>
      <p class="hint" role="status">
        {error !== undefined
          ? "This run has been closed."
          : following
            ? "Another client is sending these steps. Each appears here as it runs."
            : "You are looking back. Go to the end to follow the run again."}
      </p>
      {playback && <RunView playback={playback} frame={frame} seek={seek} />}
    </>
  );
}

export function Live(): JSX.Element {
  const runs = useCall("open_runs", {}, "open_runs").result?.runs ?? [];
  const [wanted, want] = useState<number>();
  const [last, setLast] = useState<(typeof runs)[0]>();
  const run = runs.find(({ handle }) => handle === wanted) ?? runs.at(-1) ?? last;

  if (run?.handle !== last?.handle) setLast(run);
  useTitle("Live");
  return (
    <>
      <div class="title">
        <h1>{run ? `Live: ${run.name}` : "No run is open"}</h1>
        {runs.length > 1 && (
          <select
            aria-label="Open run"
            value={run?.handle}
            onChange={(event) => want(Number(event.currentTarget.value))}
          >
            {runs.map(({ handle, name }) => (
              <option key={handle} value={handle}>
                {handle}: {name}
              </option>
            ))}
          </select>
        )}
      </div>
      {run && <Followed key={run.handle} handle={run.handle} />}
    </>
  );
}
