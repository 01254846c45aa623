// Back, Step, Play and the scrubber.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Playback } from "../trace/playback";
import { Icon, IconButton } from "./parts";

const PLAY_MILLISECONDS = 1200;

/** Where the keys mean something else, as they do in a box that has more to scroll to. */
const OWN_KEYS = "input:not([type=range]), textarea, select, dialog, [contenteditable]";

interface Props {
  playback: Playback;
  frame: number;
  /** The furthest frame that may be shown. */
  limit: number;
  seek: (frame: number) => void;
  children?: ComponentChildren;
}

function useKeys(actions: Record<string, () => void>): void {
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent): void => {
      const target = event.target as Element;
      const action = actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      if (target.closest(OWN_KEYS)) return;
      const box = target.closest(".scroller");
      if (box && (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight)) return;
      if (event.key === " " && target.closest("button, summary, [role=button]")) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
}

/** The frames in which something goes wrong or waits. */
function landmarks(playback: Playback): [number, string][] {
  const marks = new Map<number, string>();
  playback.frames.forEach((events, frame) => {
    if (events.some((each) => each.event === "waits")) marks.set(frame, "wait");
    if (events.some((each) => each.event === "ended" && playback.step(each.step)?.sqlstate))
      marks.set(frame, "bad");
  });
  for (const finding of playback.trace.anomalies) marks.set(playback.endedAt(finding.step), "bad");
  return [...marks];
}

export function Stepper({ playback, frame, limit, seek, children }: Props): JSX.Element {
  const [wantsPlay, setPlay] = useState(false);
  const playing = wantsPlay && frame < limit;
  if (wantsPlay && !playing) setPlay(false);
  const marks = useMemo(
    () =>
      landmarks(playback)
        .filter(([at]) => at <= limit)
        .map(([at, kind]) => (
          <i key={at} class={kind} style={{ left: `${(100 * at) / playback.last}%` }} />
        )),
    [playback, limit],
  );
  const go = (to: number): void => {
    setPlay(false);
    seek(Math.max(0, Math.min(to, limit)));
  };
  const toggle = (): void => {
    if (!playing) seek(frame < limit ? frame + 1 : 0);
    setPlay(!playing);
  };

  useLayoutEffect(() => {
    if (!playing) return undefined;
    const timer = setTimeout(() => seek(frame + 1), PLAY_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [playing, frame, seek]);
  useKeys({
    ArrowRight: () => go(frame + 1),
    ArrowLeft: () => go(frame - 1),
    Home: () => go(0),
    End: () => go(limit),
    " ": toggle,
  });

  const place = frame === 0 ? "Set-up" : `${frame} of ${playback.last}`;
  return (
    <div class="stepper" role="group" aria-label="Stepper">
      <div class="buttons">
        <IconButton
          icon="first"
          label="To the start"
          disabled={frame === 0}
          onClick={() => go(0)}
        />
        <button
          type="button"
          title="Left arrow"
          disabled={frame === 0}
          onClick={() => go(frame - 1)}
        >
          <Icon name="back" /> Back
        </button>
        <button
          type="button"
          class="primary"
          title="Right arrow"
          disabled={frame >= limit}
          onClick={() => go(frame + 1)}
        >
          Step <Icon name="step" />
        </button>
        <IconButton
          icon="last"
          label="To the end"
          disabled={frame >= limit}
          onClick={() => go(limit)}
        />
        <button type="button" class="play" title="Space" disabled={limit === 0} onClick={toggle}>
          <Icon name={playing ? "pause" : "play"} /> {playing ? "Pause" : "Play"}
        </button>
      </div>
      <div class="scrubber">
        <div class="marks">{marks}</div>
        <input
          type="range"
          aria-label="Position"
          aria-valuetext={place}
          min={0}
          max={playback.last}
          value={frame}
          onInput={(event) => {
            event.currentTarget.valueAsNumber = Math.min(event.currentTarget.valueAsNumber, limit);
            go(event.currentTarget.valueAsNumber);
          }}
        />
      </div>
      <span class="place">{place}</span>
      {children}
    </div>
  );
}
