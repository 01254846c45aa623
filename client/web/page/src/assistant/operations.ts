// The arguments of the operations in client/assistant.

import type { AssistantSettings } from "../schema";

export type ChatName = "discuss" | "build";

/** What the reader is looking at: runs, a job, or a scenario. */
export interface Sight {
  run?: number;
  step?: number;
  other_run?: number;
  handle?: number;
  job?: number;
  scenario?: string;
  text?: string;
}

export interface AssistantArguments {
  assistant_settings: Record<string, never>;
  assistant_models: { url: string; key?: string };
  assistant_configure: AssistantSettings & { key?: string };
  assistant_off: Record<string, never>;
  assistant_forget: { url: string };
  chat: { chat: ChatName };
  chat_say: Sight & { chat: ChatName; message: string };
  chat_withdraw: { chat: ChatName; number: number };
  chat_stop: { chat: ChatName };
  chat_clear: { chat: ChatName; discard: boolean };
  chat_call: { chat: ChatName; entry: number };
  chat_try: { draft: number };
}
