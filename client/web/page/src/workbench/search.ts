import type { Entry } from "../schema";

/** Whether the text has every word of the query, in any letter case. */
export function matches(query: string, text: string): boolean {
  const plain = (words: string): string => words.toLowerCase().replace(/[-_]/g, " ");
  const haystack = plain(text);
  return plain(query)
    .split(/\s+/)
    .every((word) => haystack.includes(word));
}

export const searchable = (entry: Entry): string =>
  [entry.id, entry.name, entry.description, ...entry.tags].join(" ");
