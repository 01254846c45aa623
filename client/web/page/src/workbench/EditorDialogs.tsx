import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call } from "./api";
import { Dialog, ErrorMessage, useAction } from "./common";

/** The set-up and each session's SQL. They outlast the dialog, until they have been used. */
let pasted: string[] = [];

export function PasteDialog({
  onText,
  onClose,
}: {
  onText: (text: string) => Promise<void>;
  onClose: () => void;
}): JSX.Element {
  const [count, setCount] = useState(Math.max(pasted.length - 1, 2));
  const [act, failure] = useAction();
  const submit = async (form: HTMLFormElement): Promise<void> => {
    const fields = new FormData(form);
    const { text } = await call("assemble", {
      setup: fields.get("setup") as string,
      sessions: fields.getAll("session") as string[],
    });
    if (!form.isConnected) return; // The reader has closed it, and may be typing again.
    await onText(text);
    pasted = [];
    onClose();
  };
  return (
    <Dialog title="Paste SQL" onClose={onClose}>
      <form
        class="fields"
        onInput={(event) => (pasted = [...new FormData(event.currentTarget).values()] as string[])}
        onSubmit={(event) => {
          event.preventDefault();
          act(() => submit(event.currentTarget));
        }}
      >
        <p class="hint">
          Paste what each session sends, and they will take turns, a statement each. SQL that names
          its own sessions, as under <code>-- Session 1</code>, goes whole into one box. This
          replaces the editor’s text, which is kept as another draft if it is not saved.
        </p>
        <label>
          Set-up <textarea name="setup" defaultValue={pasted[0]} rows={3} spellcheck={false} />
        </label>
        {Array.from({ length: count }, (_, index) => (
          <label key={index}>
            Session T{index + 1}{" "}
            <textarea name="session" defaultValue={pasted[index + 1]} rows={4} spellcheck={false} />
          </label>
        ))}
        <ErrorMessage message={failure} />
        <div class="buttons">
          <button type="submit" class="primary">
            Make a scenario
          </button>
          <button type="button" onClick={() => setCount(count + 1)}>
            Add a session
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export function NameDialog(props: {
  suggestion: string;
  onName: (name: string) => Promise<void>;
  onClose: () => void;
}): JSX.Element {
  const [act, failure] = useAction();
  return (
    <Dialog title="Save as" onClose={props.onClose}>
      <form
        class="fields"
        onSubmit={(event) => {
          event.preventDefault();
          act(() => props.onName((new FormData(event.currentTarget).get("name") as string).trim()));
        }}
      >
        <label>
          Name{" "}
          <input
            name="name"
            defaultValue={props.suggestion}
            required
            maxLength={100}
            autocomplete="off"
          />
        </label>
        <p class="hint">If the name is taken, this one gets a number. Nothing is overwritten.</p>
        <ErrorMessage message={failure} />
        <div class="buttons">
          <button type="submit" class="primary">
            Save
          </button>
        </div>
      </form>
    </Dialog>
  );
}
