// Small things that every panel draws.

import type { ComponentChildren, JSX } from "preact";
import { memo } from "preact/compat";
import type { Playback } from "../trace/playback";
import type { Value } from "../schema";

const LANE_STYLES = 8;
const COUNTS = new Intl.NumberFormat("en");

export const laneClass = (lane: number): string =>
  lane < 0 ? "lane" : `lane lane${lane % LANE_STYLES}`;

export const classes = (...names: (string | false | undefined)[]): string =>
  names.filter(Boolean).join(" ");

export const plural = (count: number, one: string, many = `${one}s`): string =>
  `${COUNTS.format(count)} ${count === 1 ? one : many}`;

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export function Badge({ name, lane }: { name: string; lane: number }): JSX.Element {
  return <span class={`badge ${laneClass(lane)}`}>{clip(name, 16)}</span>;
}

/** A session or a transaction, in its session's colour and shape. */
export function Who({ playback, name }: { playback: Playback; name: string }): JSX.Element {
  return <Badge name={name} lane={playback.lane(name)} />;
}

export function Whom({
  playback,
  names,
  joint = " ",
}: {
  playback: Playback;
  names: string[];
  joint?: string;
}): JSX.Element {
  return (
    <>
      {names.map((name, index) => [
        index > 0 && joint,
        <Who key={index} playback={playback} name={name} />,
      ])}
    </>
  );
}

export function Letter({ letter }: { letter: string }): JSX.Element {
  return <span class="letter">{letter}</span>;
}

export function Datum({ value }: { value: Value | undefined }): JSX.Element {
  if (typeof value === "string") return <>{clip(value, 120)}</>;
  return <i class="null">{value === null ? "null" : "not known"}</i>;
}

const KEYWORDS =
  "select|insert|into|update|delete|merge|from|where|set|values|begin|start|transaction|commit|" +
  "rollback|abort|savepoint|release|isolation|level|for|share|and|or|not|join|on|conflict|do|" +
  "returning|order|group|by|limit|create|alter|drop|truncate|table|index|lock|with|as|nowait";
const TOKENS = new RegExp(`('[^']*'|--.*|/\\*[^*]*\\*/)|\\b(${KEYWORDS})\\b`, "i");

export const Sql = memo(function Sql({
  text,
  whole,
}: {
  text: string;
  whole?: boolean;
}): JSX.Element {
  // split() gives plain text, then each of the two groups, and so on.
  const parts = (whole ? text : clip(text, 2000)).split(TOKENS);
  return (
    <code class="sql">
      {parts.map((part, index) =>
        !part || index % 3 === 0 ? part : index % 3 === 1 ? <span>{part}</span> : <b>{part}</b>,
      )}
    </code>
  );
});

const ICONS = {
  first: "M6 5v14M19 5l-9 7 9 7z",
  last: "M18 5v14M5 5l9 7-9 7z",
  back: "M15 5l-7 7 7 7",
  step: "M9 5l7 7-7 7",
  play: "M7 5l12 7-12 7z",
  pause: "M8 5v14M16 5v14",
  up: "M6 15l6-6 6 6",
  down: "M6 9l6 6 6-6",
  handle: "M5 9h14M5 15h14",
  cross: "M6 6l12 12M18 6L6 18",
  check: "M5 13l5 5 9-11",
  lock: "M6 11h12v9H6zM9 11V8a3 3 0 0 1 6 0v3",
  wait: "M7 4h10v3l-5 5 5 5v3H7v-3l5-5-5-5z",
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5L20 20",
  theme: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 4v16M12 9l4-3M12 14l7-5M12 19l8-6",
};

export type IconName = keyof typeof ICONS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function IconButton(props: {
  icon: IconName;
  label: string;
  disabled?: boolean;
  onClick: () => void;
}): JSX.Element {
  return (
    <button
      type="button"
      class="square"
      aria-label={props.label}
      title={props.label}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}

export function Panel(props: {
  name: string;
  title: string;
  hint?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class={`panel ${props.name}`}>
      <div class="panel-head">
        <h2>{props.title}</h2>
        {props.hint && <span class="hint">{props.hint}</span>}
      </div>
      {props.children}
    </div>
  );
}

/** A box that may scroll, which the keyboard must be able to reach. */
export function Scroller({
  label,
  children,
}: {
  label: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="scroller" role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}

export function Choice<Option extends string>(props: {
  label: string;
  options: readonly Option[];
  chosen: string | null | undefined;
  onChoose: (option: Option) => void;
}): JSX.Element {
  return (
    <div class="choice" role="group" aria-label={props.label}>
      {props.options.map((option) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === props.chosen}
          onClick={() => props.onChoose(option)}
        >
          {capital(option)}
        </button>
      ))}
    </div>
  );
}
