// One entry of a conversation.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ChatEntry } from "../schema";
import { Markdown } from "../view/Markdown";
import { capital, Icon } from "../view/parts";
import { Verdict } from "../view/Verdict";
import { useCall } from "../workbench/api";
import { ErrorMessage } from "../workbench/common";
import { href } from "../workbench/route";
import type { ChatName } from "./operations";

interface Props {
  chat: ChatName;
  entry: ChatEntry;
  place: number;
}

const STATES: Record<NonNullable<ChatEntry["state"]>, string> = {
  writing: "being written…",
  waiting: "waits its turn",
  running: "running…",
  done: "",
  failed: "failed",
  stopped: "not finished",
};

/** Each argument under its name, so that a scenario's text has its lines. */
function spell(text: string): string {
  try {
    return Object.entries(JSON.parse(text) as object)
      .map(([name, value]) =>
        typeof value === "string"
          ? `${name}:${value.includes("\n") ? "\n" : " "}${value}`
          : `${name}: ${JSON.stringify(value)}`,
      )
      .join("\n");
  } catch {
    return text;
  }
}

function Details({ chat, place }: Omit<Props, "entry">): JSX.Element {
  const { result, error } = useCall("chat_call", { chat, entry: place }, "chat");
  return (
    <>
      <ErrorMessage message={error} />
      {result && <pre>{spell(result.arguments) || "No arguments"}</pre>}
      {result?.result !== undefined && (
        <details>
          <summary class="hint">What the model was sent</summary>
          <pre>{result.result}</pre>
        </details>
      )}
    </>
  );
}

function Call({ chat, entry, place }: Props): JSX.Element {
  const [open, setOpen] = useState(false);
  const { name, state = "done", outcome = [], run, scenario } = entry;
  return (
    <li class={`call ${state}`}>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary title="Show the arguments">
          <code>{name}</code> <span class="hint">{STATES[state]}</span>
        </summary>
        {open && <Details chat={chat} place={place} />}
      </details>
      <Verdict lines={outcome} />
      {run !== undefined && <a href={href("run", { run, at: "end" })}>Open run {run}</a>}
      {scenario !== undefined && <a href={href("edit", { scenario })}>Open it in the editor</a>}
    </li>
  );
}

export function Entry(props: Props): JSX.Element | null {
  const { kind, text = "", about } = props.entry;
  if (kind === "call") return <Call {...props} />;
  if (text.trim() === "") return null;
  if (kind === "notice")
    return (
      <li class="notice">
        <Icon name="alert" /> {capital(text)}
      </li>
    );
  if (kind === "user")
    return (
      <li class="said">
        {about !== undefined && <div class="hint">About {about}</div>}
        {text}
      </li>
    );
  if (kind === "reasoning")
    return (
      <li class="reasoning">
        <details open>
          <summary>Reasoning</summary>
          {text.trim()}
        </details>
      </li>
    );
  return (
    <li>
      <Markdown text={text} />
    </li>
  );
}
