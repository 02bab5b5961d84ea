import { Pairing } from "./pairing.ts";
import type { Profile } from "./profile.ts";
import { evidence, similarity } from "./similarity.ts";

/** How alike two functions must be: with a neighbour's word for them, and without. */
const NEIGHBOUR_SIMILARITY = 0.45;
const STRANGER_SIMILARITY = 0.7;
/** What having the same callers, or the same function on one side, adds to a pair's score. */
const CIRCUMSTANCE = 0.1;
/** Larger groups of candidates cost their square, and wait until other evidence has split them. */
const MAX_COMPARISONS = 10_000;
/** A string or callee that more unpaired functions share is no reason to compare them. */
const MAX_SHARERS = 20;

type Group = [old: Profile[], fresh: Profile[]];

/** Pairs the functions of two builds. Weaker evidence is heard only when stronger has run out. */
export function matchFunctions(old: Profile[], fresh: Profile[]): Pairing {
  const pairing = new Pairing(old, fresh);
  const everything: Group = [old, fresh];
  const idsOf = (profiles: Set<Profile>) =>
    [...profiles].flatMap((profile) => pairing.id(profile) ?? []).sort();
  const content = ({ hash, references }: Profile) =>
    JSON.stringify([
      hash,
      references.map(({ target }) => typeof target === "string" ? target : pairing.id(target)),
    ]);

  /** Pairs those that are alone with their key on both sides; with `inOrder`, equal numbers too. */
  function byKey([left, right]: Group, key: (profile: Profile) => string, inOrder = false) {
    const others = Map.groupBy(pairing.single(right), key);
    for (const [value, olds] of Map.groupBy(pairing.single(left), key)) {
      const twins = others.get(value) ?? [];
      if (value === "" || olds.length !== twins.length || (olds.length > 1 && !inOrder)) continue;
      olds.forEach((profile, index) => pairing.join(profile, twins[index]));
    }
  }

  /** Pairs those that are each other's best candidate in any of the groups. */
  function byLikeness(groups: Group[], least: number) {
    const best = new Map<Profile, { other: Profile; score: number }>();
    const compared = new Set<number>();
    for (const group of groups) {
      const [left, right] = group.map((side) => pairing.single(side));
      if (left.length * right.length > MAX_COMPARISONS) continue;
      for (const a of left) {
        for (const b of right) {
          const pair = a.rank * fresh.length + b.rank;
          if (compared.has(pair)) continue;
          compared.add(pair);
          const alike = similarity(a, b, pairing);
          // A function that replaces another has its callers and its place, and is still another.
          if (alike < NEIGHBOUR_SIMILARITY) continue;
          const score = alike + circumstance(a, b, pairing);
          if (score > (best.get(a)?.score ?? least)) best.set(a, { other: b, score });
          if (score > (best.get(b)?.score ?? least)) best.set(b, { other: a, score });
        }
      }
    }
    for (const profile of old) {
      const other = best.get(profile)?.other;
      if (other && best.get(other)?.other === profile) pairing.join(profile, other);
    }
  }

  const steps = [
    () => byKey(everything, ({ func }) => func.named ? func.name : ""),
    () => byKey(everything, content),
    () => byKey(everything, (profile) => content(profile) + idsOf(profile.callers)),
    () => followEqualCode(pairing),
    () => gaps(pairing).forEach((gap) => byKey(gap, content, true)),
    () => byLikeness([...neighbours(pairing), ...gaps(pairing)], STRANGER_SIMILARITY),
    () => byKey(everything, content, true),
    () => byLikeness(sharers(pairing), STRANGER_SIMILARITY),
    () => byLikeness([...neighbours(pairing), ...gaps(pairing)], NEIGHBOUR_SIMILARITY),
  ];
  for (let next = 0; next < steps.length;) {
    const before = pairing.size;
    steps[next]();
    next = pairing.size > before ? 1 : next + 1;
  }
  return pairing;
}

/** Equal code refers to the same functions from the same instructions, unless it was redirected. */
function followEqualCode(pairing: Pairing): void {
  for (const [old, fresh] of pairing.pairs()) {
    if (old.hash !== fresh.hash) continue;
    const targets = new Map(fresh.references.map(({ index, target }) => [index, target]));
    for (const { index, target } of old.references) {
      const other = targets.get(index);
      if (typeof target !== "object" || typeof other !== "object") continue;
      if (target.hash === other.hash) pairing.join(target, other);
    }
  }
}

function neighbours(pairing: Pairing): Group[] {
  return pairing.pairs().flatMap(([old, fresh]): Group[] => [
    [[...old.callees], [...fresh.callees]],
    [[...old.callers], [...fresh.callers]],
  ]);
}

/** Linkers keep the source's order: the unpaired runs that follow, and that precede, each pair. */
function gaps(pairing: Pairing): Group[] {
  function run(side: Profile[], from: number, step: number): Profile[] {
    const found = [];
    for (let at = from + step; side[at] && !pairing.partner(side[at]); at += step) {
      found.push(side[at]);
    }
    return step > 0 ? found : found.reverse();
  }
  const starts = [[-1, -1], ...pairing.pairs().map((pair) => pair.map(({ rank }) => rank))];
  return starts.flatMap(([left, right]) =>
    [1, -1].map((step): Group => [run(pairing.old, left, step), run(pairing.fresh, right, step)])
  );
}

/** Unpaired functions, grouped by each rare string, constant or callee that they have. */
function sharers(pairing: Pairing): Group[] {
  const groups = new Map<string, Group>();
  [pairing.old, pairing.fresh].forEach((profiles, side) => {
    for (const profile of pairing.single(profiles)) {
      for (const item of evidence(profile, pairing)) {
        const group = groups.get(item) ?? [[], []];
        group[side].push(profile);
        groups.set(item, group);
      }
    }
  });
  return [...groups.values()].filter((group) => group.every((side) => side.length <= MAX_SHARERS));
}

/** What speaks for or against a pair besides its code: its callers, and where it lies. */
function circumstance(old: Profile, fresh: Profile, pairing: Pairing): number {
  const [before, after] = [old, fresh].map(({ callers }) =>
    new Set([...callers].flatMap((caller) => pairing.id(caller) ?? []))
  );
  const known = before.size + after.size;
  const callers = known === 0 ? 0 : 4 * before.intersection(after).size / known - 1;
  const adjacent = [-1, 1].filter((step) => {
    const next = pairing.old[old.rank + step];
    return next && pairing.partner(next)?.rank === fresh.rank + step;
  }).length;
  return CIRCUMSTANCE * (callers + adjacent);
}
