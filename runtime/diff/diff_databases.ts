import { type AsyncDatabase, type Diff, IdacodeError } from "../../api-types/mod.ts";
import { usersOfOtherGlobals } from "./globals.ts";
import { matchFunctions } from "./match.ts";
import { readProfiles } from "./profile.ts";
import { isUnchanged, similarity } from "./similarity.ts";

/**
 * Compares the functions of two builds, stripped or not. Every list is in address order, pairs by
 * their old address. Throws `invalid_argument` unless both have one processor and one engine.
 */
export async function diffDatabases(old: AsyncDatabase, fresh: AsyncDatabase): Promise<Diff> {
  const [before, after] = await Promise.all([old.metadata(), fresh.metadata()]);
  for (const field of ["processor", "engine"] as const) {
    if (before[field] === after[field]) continue;
    throw new IdacodeError(
      "invalid_argument",
      `Cannot diff ${before[field]} against ${after[field]}: every function would differ. ` +
        `Open two builds with the same ${field}.`,
    );
  }
  const pairing = matchFunctions(...await Promise.all([readProfiles(old), readProfiles(fresh)]));
  const redirected = usersOfOtherGlobals(pairing);
  const pairs = pairing.pairs().map(([a, b]) => ({
    old: a.func,
    new: b.func,
    similarity: isUnchanged(a, b, pairing) && !redirected.has(a)
      ? 1
      : Math.min(0.99, Math.round(100 * similarity(a, b, pairing)) / 100),
  }));
  return {
    changed: pairs.filter((pair) => pair.similarity < 1),
    added: pairing.single(pairing.fresh).map(({ func }) => func),
    removed: pairing.single(pairing.old).map(({ func }) => func),
    same: pairs.filter((pair) => pair.similarity === 1),
  };
}
