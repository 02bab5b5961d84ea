import type { Pairing } from "./pairing.ts";
import type { Profile } from "./profile.ts";

/** A function's marks, and the functions that it refers to as far as they are paired. */
export function evidence(profile: Profile, pairing: Pairing): Set<string> {
  const found = new Set(profile.marks);
  for (const callee of profile.callees) {
    const id = pairing.id(callee);
    if (id !== undefined && callee !== profile) found.add(`function ${id}`);
  }
  return found;
}

/** From 0 to 1: how much of their instructions, strings, constants and callees two functions share. */
export function similarity(old: Profile, fresh: Profile, pairing: Pairing): number {
  let [shared, total] = [0, 0];
  for (const [shape, count] of old.shapes) {
    shared += Math.min(count, fresh.shapes.get(shape) ?? 0);
    total += count;
  }
  for (const count of fresh.shapes.values()) total += count;
  const code = total === 0 ? 1 : 2 * shared / total;

  const [before, after] = [evidence(old, pairing), evidence(fresh, pairing)];
  const size = before.size + after.size;
  if (size === 0) return code;
  // Any two small functions look alike, so what they refer to counts for more, if there is enough.
  const weight = 0.6 * size / (size + 2);
  return (1 - weight) * code + weight * 2 * before.intersection(after).size / size;
}

/** Whether two paired functions have the same code, and refer to the same things from it. */
export function isUnchanged(old: Profile, fresh: Profile, pairing: Pairing): boolean {
  if (old.hash !== fresh.hash) return false;
  const targets = new Map(fresh.references.map(({ index, target }) => [index, target]));
  return old.references.every(({ index, target }) => {
    const other = targets.get(index);
    // An engine that finds an xref in only one build has not found a change.
    if (other === undefined) return true;
    return other === (typeof target === "string" ? target : pairing.partner(target));
  });
}
