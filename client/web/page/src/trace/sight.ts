// Which version of a row a statement sees.

import type { Statement, Version } from "../schema";
import type { Chain, Playback } from "./playback";

/** The latest statement of the session that had a snapshot. */
export function viewerOf(
  playback: Playback,
  frame: number,
  session: string,
): Statement | undefined {
  const transaction = playback.transactionOf(session, frame);
  return transaction && playback.snapshot(transaction.name, frame);
}

export interface Sight {
  seen: Version | undefined;
  /** Why another version is not the one. */
  obstacle: (version: Version) => string;
}

/**
 * The snapshot decides, with two exceptions. A statement that waited for a row looks again at its
 * newest version, as the recording tells. And no snapshot can see past a TRUNCATE.
 */
export function sightOf(playback: Playback, frame: number, viewer: Statement, chain: Chain): Sight {
  const position = (version: Version | undefined): number =>
    version?.transaction === null
      ? 0
      : (playback.transaction(version?.transaction ?? null)?.commit_position ?? Infinity);
  const truncation = playback.truncations
    .get(chain.table)
    ?.versions.find(
      (each) =>
        each.operation === "delete" && playback.versionStanding(each, frame) === "committed",
    );
  const read =
    playback.endedAt(viewer.step) <= frame ? playback.versionSeen(viewer, chain) : undefined;
  const horizon = Math.max(
    viewer.horizon ?? 0,
    read && read.transaction !== viewer.transaction ? position(read) : 0,
  );
  const obstacle = (version: Version): string | undefined => {
    const standing = playback.versionStanding(version, frame);
    if (standing === "aborted") return "rolled back";
    if (version.transaction === viewer.transaction) return undefined;
    if (standing === "open") return "not committed";
    if (truncation && version.operation === "delete" && version.step === truncation.step)
      return undefined;
    if (truncation && playback.versionAt(version) < playback.versionAt(truncation))
      return "truncated";
    return position(version) <= horizon ? undefined : "committed too late";
  };
  return {
    seen: chain.versions.findLast(
      (version) => playback.versionAt(version) <= frame && obstacle(version) === undefined,
    ),
    obstacle: (version) => obstacle(version) ?? "replaced",
  };
}
