// The assistant's endpoint and model. A key goes to the server, and never comes back.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { AssistantSettings, AssistantSetup } from "../schema";
import { Panel } from "../view/parts";
import { call, useCall } from "../workbench/api";
import { Dialog, ErrorMessage, useAction } from "../workbench/common";
import { href, useTitle } from "../workbench/route";

const NUMBERS = [
  ["temperature", "Temperature", "any"],
  ["top_p", "Top p", "any"],
  ["max_tokens", "Most tokens", "1"],
  ["timeout", "Seconds to wait", "1"],
] as const;

function read(form: HTMLFormElement): AssistantSettings & { key?: string } {
  const fields = new FormData(form);
  const text = (name: string): string | undefined =>
    (fields.get(name) as string | null)?.trim() || undefined;
  return {
    url: text("url") ?? "",
    key: text("key"),
    model: text("model") ?? "",
    extra: text("extra"),
    ...Object.fromEntries(NUMBERS.map(([name]) => [name, text(name) && Number(text(name))])),
  };
}

function Form({ setup }: { setup: AssistantSetup }): JSX.Element {
  const last = setup.kept[0]?.settings;
  const form = useRef<HTMLFormElement>(null);
  const [url, setUrl] = useState(last?.url ?? "");
  const [chosen, setChosen] = useState(last?.model ?? "");
  const [listed, setListed] = useState({ url, models: last ? [last.model] : [] });
  const [act, failure] = useAction();
  const models = listed.url === url ? listed.models : [];
  const hasKey = setup.kept.some((each) => each.has_key && each.settings.url === url);
  const list = async (): Promise<void> => {
    const key = form.current ? read(form.current).key : undefined;
    setListed({ url, ...(await call("assistant_models", { url, key })) });
  };
  const save = async (element: HTMLFormElement): Promise<void> => {
    await call("assistant_configure", read(element));
    (element.elements.namedItem("key") as HTMLInputElement).value = "";
  };
  return (
    <form
      ref={form}
      class="panel plain fields settings"
      onSubmit={(event) => {
        event.preventDefault();
        const element = event.currentTarget;
        act(() => (models.length > 0 ? save(element) : list()));
      }}
    >
      <label>
        Base URL
        <input
          name="url"
          value={url}
          placeholder="http://127.0.0.1:8080/v1"
          required
          spellcheck={false}
          onInput={(event) => setUrl(event.currentTarget.value)}
        />
      </label>
      <label>
        Key
        <input
          name="key"
          type="password"
          autocomplete="off"
          placeholder={
            hasKey ? "Kept for this URL; type to replace it" : "If the endpoint needs one"
          }
        />
      </label>
      <div class="buttons">
        <label class="grow">
          Model
          <select
            name="model"
            value={models.includes(chosen) ? chosen : models[0]}
            disabled={models.length === 0}
            onChange={(event) => setChosen(event.currentTarget.value)}
          >
            {models.map((model) => (
              <option key={model}>{model}</option>
            ))}
          </select>
        </label>
        <button type="button" onClick={() => act(list)}>
          List models
        </button>
      </div>
      <p class="hint">The rest is optional.</p>
      <div class="numbers">
        {NUMBERS.map(([name, label, step]) => (
          <label key={name}>
            {label}
            <input name={name} type="number" step={step} defaultValue={last?.[name]?.toString()} />
          </label>
        ))}
      </div>
      <label>
        Extra JSON for each request
        <textarea
          name="extra"
          rows={2}
          spellcheck={false}
          placeholder='{"reasoning_effort": "low"}'
          defaultValue={last?.extra}
        />
      </label>
      <ErrorMessage message={failure} />
      <div class="buttons">
        <button type="submit" class="primary">
          {models.length > 0 ? "Use these settings" : "Connect"}
        </button>
        {setup.on && (
          <button type="button" onClick={() => act(() => call("assistant_off", {}))}>
            Turn off
          </button>
        )}
      </div>
    </form>
  );
}

function Kept({ setup: { on, kept } }: { setup: AssistantSetup }): JSX.Element {
  const [act, failure] = useAction();
  const [doomed, setDoomed] = useState<string>();
  const close = (): void => setDoomed(undefined);
  return (
    <Panel name="plain" title="Kept settings" hint="Restoring one loses no other">
      <ErrorMessage message={failure} />
      <ul class="records">
        {kept.map(({ settings, has_key }, index) => {
          const { url, model, ...rest } = settings;
          const details = Object.entries(rest).map(([name, value]) => `${name} ${value}`);
          return (
            <li key={JSON.stringify(settings)}>
              <span class="grow">
                <b>{model}</b> at {url}
                <span class="hint">
                  {[has_key ? "with a key" : "no key", ...details].join(", ")}
                </span>
              </span>
              {on && index === 0 ? (
                <span class="pill good">In use</span>
              ) : (
                <button
                  type="button"
                  onClick={() => act(() => call("assistant_configure", settings))}
                >
                  Restore
                </button>
              )}
              <button type="button" onClick={() => setDoomed(url)}>
                Forget…
              </button>
            </li>
          );
        })}
      </ul>
      {doomed !== undefined && (
        <Dialog title="Forget this endpoint?" onClose={close}>
          <p>The key for {doomed} will be forgotten, with all the settings that have that URL.</p>
          <div class="buttons">
            <button type="button" class="primary" onClick={close}>
              Keep it
            </button>
            <button
              type="button"
              onClick={() => act(() => call("assistant_forget", { url: doomed }).finally(close))}
            >
              Forget it
            </button>
          </div>
        </Dialog>
      )}
    </Panel>
  );
}

export function Settings(): JSX.Element {
  const { result: setup, error } = useCall("assistant_settings", {}, "assistant");
  useTitle("Assistant");
  return (
    <div class="narrow">
      <h1>
        Assistant{" "}
        {setup && (
          <span class={setup.on ? "pill good" : "pill"} role="status">
            {setup.on ? "On" : "Off"}
          </span>
        )}
      </h1>
      <p>
        {setup?.on ? (
          <>
            Press Discuss beside any page, or <a href={href("build")}>build a scenario</a>.
          </>
        ) : (
          "Give it an OpenAI-compatible endpoint, and a model that can call tools."
        )}{" "}
        The endpoint is sent your messages, the scenario or run that you ask about, and whatever the
        model reads with its tools.
      </p>
      <ErrorMessage message={error} />
      {setup && <Form key={JSON.stringify(setup.kept[0])} setup={setup} />}
      {setup && setup.kept.length > 0 && <Kept setup={setup} />}
    </div>
  );
}
