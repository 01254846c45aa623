import type { Entry } from "../schema";

const plain = (words: string): string => words.toLowerCase().replace(/[-_]/g, " ").trim();

/** Whether the text has every word of the query, in any letter case. */
export function matches(query: string, text: string): boolean {
  const haystack = plain(text);
  return plain(query)
    .split(/\s+/)
    .every((word) => haystack.includes(word));
}

/** 2 if the query is the name, or the id with or without its folder and ending; 1 if it starts one. */
export function closeness(query: string, name: string, id: string): number {
  const stem = id.replace(/\.\w+$/, "");
  const names = [name, ...[id, stem].flatMap((each) => [each, each.replace(/.*\//, "")])].map(
    plain,
  );
  return names.includes(plain(query))
    ? 2
    : Number(names.some((each) => each.startsWith(plain(query))));
}

export const searchable = (entry: Entry): string =>
  [entry.id, entry.name, entry.description, ...entry.tags].join(" ");
