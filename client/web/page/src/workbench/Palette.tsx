// Any page or scenario, by a few letters of its name.

import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { useCall } from "./api";
import { Dialog } from "./common";
import { go, href } from "./route";
import { closeness, matches } from "./search";

const MAX_SHOWN = 9;

export interface Command {
  label: string;
  kind: string;
  perform: () => void;
}

export function Palette({
  commands,
  onClose,
}: {
  commands: Command[];
  onClose: () => void;
}): JSX.Element {
  const [query, setQuery] = useState("");
  const [index, setIndex] = useState(0);
  const [entered, setEntered] = useState(false);
  const { result, busy } = useCall("list", {});
  const scenarios = (result?.scenarios ?? []).map(
    ({ id, name }): Command => ({
      label: name,
      kind: id,
      perform: () => go(href("run", { scenario: id })),
    }),
  );
  const shown = [...commands, ...scenarios]
    .filter(({ label, kind }) => matches(query, `${label} ${kind}`))
    .sort((a, b) => closeness(query, b.label, b.kind) - closeness(query, a.label, a.kind))
    .slice(0, MAX_SHOWN);
  const perform = (command: Command | undefined): void => {
    if (!command) return;
    onClose();
    command.perform();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const shift = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (shift === undefined && event.key !== "Enter") return;
    event.preventDefault();
    if (shift === undefined) setEntered(true);
    else setIndex((index + shift + shown.length) % (shown.length || 1));
  };

  // An Enter that comes before the library's list waits for it.
  useLayoutEffect(() => {
    if (entered) perform(shown[index]);
  });
  return (
    <Dialog title="Go to" onClose={onClose}>
      <input
        role="combobox"
        aria-label="Page or scenario"
        aria-controls="commands"
        aria-expanded={shown.length > 0}
        aria-activedescendant={shown.length > 0 ? `command${index}` : undefined}
        placeholder="A page or a scenario"
        value={query}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          setQuery(event.currentTarget.value);
          setIndex(0);
          setEntered(false);
        }}
      />
      <ul
        id="commands"
        class="commands"
        role="listbox"
        aria-label="Matches"
        hidden={shown.length === 0}
      >
        {shown.map((command, place) => (
          <li
            key={place}
            id={`command${place}`}
            role="option"
            aria-selected={place === index}
            onClick={() => perform(command)}
          >
            {command.label} <span class="hint">{command.kind}</span>
          </li>
        ))}
      </ul>
      {shown.length === 0 && <p class="empty">{busy ? "Looking…" : "Nothing matches."}</p>}
    </Dialog>
  );
}
