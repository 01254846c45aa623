// What several pages of the workbench share.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Job, Subject } from "../schema";
import { Badge, capital, IconButton, Sql } from "../view/parts";
import { call, type JobKind, messageOf } from "./api";
import { formatOf } from "./code";
import type { Line } from "./offers";
import { goLater, href } from "./route";

export const SAVED = "saved/";
export const UNTITLED = "untitled";

/** Labels that get no session's colour. */
const NO_SESSION = ["set-up", "row", "invariant", "all"];

export function ErrorMessage({
  message,
}: {
  message: string | null | undefined;
}): JSX.Element | null {
  return message ? (
    <p class="error-message" role="alert">
      {capital(message)}
    </p>
  ) : null;
}

// The first click may put another button, or another page, under the second.
addEventListener(
  "click",
  (event) => {
    const control = (event.target as Element).closest("button, a");
    if (event.detail < 2 || !control || control.closest(".stepper, .tools, .predict, .turner"))
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

/** Runs what a control asks for, unless it is still at it, and keeps the message of its failure. */
export function useAction(): [(action: () => Promise<unknown>) => void, string | undefined] {
  const [error, setError] = useState<string>();
  const [busy] = useState(new Set<Element | null>());
  const act = (action: () => Promise<unknown>): void => {
    const control = document.activeElement;
    if (busy.has(control)) return;
    busy.add(control);
    setError(undefined);
    action()
      .catch((failure: unknown) => setError(messageOf(failure)))
      .finally(() => busy.delete(control));
  };
  return [act, error];
}

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input, textarea")?.focus();
    return () => element?.close(); // which gives the focus back
  }, []);
  // "close" comes a frame late, when another dialog may be open. It counts only if nothing came first.
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onCancel={onClose}
      onClose={(event) => event.currentTarget.isConnected && onClose()}
    >
      <div class="panel-head">
        <h2>{title}</h2>
        <IconButton icon="cross" label="Close" onClick={onClose} />
      </div>
      {children}
    </dialog>
  );
}

/** Steps that have not been run. */
export function StepList({ steps }: { steps: Line[] }): JSX.Element {
  const sessions = [...new Set(steps.map((step) => step.session))].filter(
    (name) => !NO_SESSION.includes(name),
  );
  return (
    <ol class="step-list">
      {steps.map(({ session, sql, dropped, remark }, index) => {
        const Text = dropped ? "del" : "span";
        return (
          <li key={index}>
            <Badge name={session} lane={sessions.indexOf(session)} />
            <Text>
              {remark && <span class="hint">{remark}: </span>}
              <Sql text={sql} whole />
            </Text>
          </li>
        );
      })}
    </ol>
  );
}

export const when = (seconds: number): string =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/** Downloads a scenario under the ending that its format needs. */
export async function downloadScenario(
  name: string,
  text: string,
  scenario?: string,
): Promise<void> {
  const { ending } = await call("check", { text, scenario }).catch(() => ({
    ending: `.${formatOf(text)}`,
  }));
  download(name.replace(/.*\/|\.(sql|spec|ya?ml|json)$/gi, "") + ending, text);
}

export function download(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** What the job was asked about, less what only its kind of job takes. */
export const subjectOfJob = ({ request }: Job): Subject => ({
  ...request,
  to: undefined,
  no_reduce: undefined,
});

export const startJob = (kind: JobKind, subject: Subject): Promise<void> =>
  goLater(call(kind, subject).then(({ job }) => href("jobs", { job })));

/** Keeps a text as a new scenario, and gives its address in the editor. */
export async function keepCopy(name: string, text: string): Promise<string> {
  const fit = name
    .replace(/[/\p{Cc}]/gu, " ")
    .slice(0, 90)
    .trim();
  const { scenario } = await call("import", { name: fit || UNTITLED, text });
  return href("edit", { scenario });
}
