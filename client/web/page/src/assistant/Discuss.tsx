// The conversation that stays beside every page.

import type { JSX } from "preact";
import { createPortal } from "preact/compat";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../view/parts";
import { useCall } from "../workbench/api";
import { href } from "../workbench/route";
import { Conversation, StartOver } from "./Conversation";
import { currentSight } from "./sight";

const OPEN = "discussing";

function Dock({ onClose }: { onClose: () => void }): JSX.Element {
  const answer = useCall("chat", { chat: "discuss" }, "chat");
  return (
    <aside class="discuss chat" aria-label="Discuss">
      <div class="buttons">
        <h2 class="grow">Discuss</h2>
        <a href={href("assistant")}>Settings</a>
        <StartOver chat="discuss" state={answer.result} />
        <IconButton icon="cross" label="Close Discuss" onClick={onClose} />
      </div>
      <Conversation chat="discuss" answer={answer} sight={currentSight}>
        <p>
          Ask about the run or the scenario on this page: why a step waits, or what would fix it.
        </p>
        <p>The model is told to run a claim before it states it. Trust the runs over its words.</p>
      </Conversation>
    </aside>
  );
}

/** The button, and the dock that it opens. */
export function Discuss(): JSX.Element {
  const [open, setOpen] = useState(sessionStorage.getItem(OPEN) === "true");
  const button = useRef<HTMLButtonElement>(null);
  const toggle = (): void => {
    sessionStorage.setItem(OPEN, String(!open));
    button.current?.focus();
    setOpen(!open);
  };
  useLayoutEffect(() => {
    if (open && document.activeElement === button.current)
      document.querySelector<HTMLElement>(".discuss textarea")?.focus();
  }, [open]);
  return (
    <>
      <button type="button" ref={button} aria-pressed={open} onClick={toggle}>
        Discuss
      </button>
      {open && createPortal(<Dock onClose={toggle} />, document.body)}
    </>
  );
}
