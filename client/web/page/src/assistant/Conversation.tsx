// A conversation, which the server holds, and the box in which to add to it.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Chat } from "../schema";
import { IconButton } from "../view/parts";
import { type Answer, call } from "../workbench/api";
import { Dialog, ErrorMessage, useAction } from "../workbench/common";
import { Entry } from "./Entry";
import type { ChatName, Sight } from "./operations";

interface Props {
  chat: ChatName;
  answer: Answer<Chat>;
  sight: () => Sight;
  /** Shown until something is said. */
  children: ComponentChildren;
}

/** What is typed outlasts the page, and goes back in the box if it could not be sent. */
function Composer({ chat, answer, sight }: Omit<Props, "children">): JSX.Element {
  const unsent = (): string => sessionStorage.getItem(chat) ?? "";
  const [text, setText] = useState(unsent);
  const [act, failure] = useAction();
  const [stop, stopFailure] = useAction();
  const busy = answer.result?.busy;
  const type = (next: string): void => {
    sessionStorage.setItem(chat, next);
    setText(next);
  };
  const send = async (): Promise<void> => {
    const message = unsent();
    if (message.trim() === "") return;
    type("");
    await call("chat_say", { chat, message, ...sight() }).catch((error: unknown) => {
      type(message + unsent());
      throw error;
    });
  };
  return (
    <form
      class="composer"
      onSubmit={(event) => {
        event.preventDefault();
        act(send);
      }}
    >
      <ErrorMessage message={failure ?? stopFailure ?? answer.error ?? answer.result?.trouble} />
      <textarea
        aria-label="Message"
        rows={3}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
          event.preventDefault();
          act(send);
        }}
      />
      <div class="buttons">
        <span class="hint grow" role="status">
          {busy ? "Working…" : "Shift-Enter starts a new line"}
        </span>
        {busy && (
          <button type="button" onClick={() => stop(() => call("chat_stop", { chat }))}>
            Stop
          </button>
        )}
        <button type="submit" class="primary" disabled={text.trim() === ""}>
          {busy ? "Queue" : "Send"}
        </button>
      </div>
    </form>
  );
}

export function Conversation({ chat, answer, sight, children }: Props): JSX.Element {
  const { entries = [], queue = [] } = answer.result ?? {};
  const [act, failure] = useAction();
  return (
    <>
      <div class="scroller log" role="log" aria-label="Conversation" tabIndex={0}>
        {answer.result && entries.length === 0 && <div class="empty">{children}</div>}
        <ol>
          {entries.map((entry, place) => (
            <Entry key={place} {...{ chat, entry, place }} />
          ))}
          {queue.map(({ number = 0, text }) => (
            <li key={`queued ${number}`} class="said queued">
              <div class="grow">
                <div class="hint">Queued</div>
                {text}
              </div>
              <IconButton
                icon="cross"
                label="Withdraw"
                onClick={() => act(() => call("chat_withdraw", { chat, number }))}
              />
            </li>
          ))}
        </ol>
      </div>
      <ErrorMessage message={failure} />
      <Composer {...{ chat, answer, sight }} />
    </>
  );
}

export function StartOver({ chat, state }: { chat: ChatName; state?: Chat }): JSX.Element {
  const [asking, setAsking] = useState(false);
  const [act, failure] = useAction();
  const newest = state?.drafts.at(-1);
  const unsaved = newest !== undefined && newest.scenario === undefined;
  const close = (): void => setAsking(false);
  return (
    <>
      <button
        type="button"
        disabled={!state?.entries.length || state.busy}
        onClick={() => setAsking(true)}
      >
        Start over
      </button>
      {asking && (
        <Dialog title="Start over?" onClose={close}>
          <p>
            {unsaved
              ? "The scenario is not saved. It will be lost, with this conversation."
              : `This conversation will be lost${newest ? ", with any draft that is not saved" : ""}.`}
          </p>
          <ErrorMessage message={failure} />
          <div class="buttons">
            <button type="button" class="primary" onClick={close}>
              Keep it
            </button>
            <button
              type="button"
              onClick={() => act(() => call("chat_clear", { chat, discard: unsaved }).then(close))}
            >
              Discard it
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}
