import type { Pairing } from "./pairing.ts";
import type { Profile } from "./profile.ts";

/** The claim that one global moved from `old` to `fresh`, and the functions whose code makes it. */
interface Move {
  old: bigint;
  fresh: bigint;
  users: Set<Profile>;
}

/**
 * The old functions whose code is the same but for using another global. A global has no name to go
 * by, so its other users say where it went, and those that they outvote have changed.
 */
export function usersOfOtherGlobals(pairing: Pairing): Set<Profile> {
  const moves = new Map<string, Move>();
  for (const [before, after] of pairing.pairs()) {
    if (before.hash !== after.hash) continue;
    for (const [index, old] of before.globals) {
      const fresh = after.globals.get(index);
      if (fresh === undefined) continue;
      const move = moves.get(`${old} ${fresh}`) ?? { old, fresh, users: new Set() };
      move.users.add(before);
      moves.set(`${old} ${fresh}`, move);
    }
  }
  const byOld = Map.groupBy(moves.values(), ({ old }) => old);
  const byFresh = Map.groupBy(moves.values(), ({ fresh }) => fresh);
  const against = (move: Move, rivals: Move[] = []) =>
    Math.max(0, ...rivals.map((rival) => rival === move ? 0 : rival.users.size));
  return new Set(
    [...moves.values()].flatMap((move) => {
      const votes = against(move, byOld.get(move.old)) + against(move, byFresh.get(move.fresh));
      return votes > move.users.size ? [...move.users] : [];
    }),
  );
}
