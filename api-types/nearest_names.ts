/** Case and separators are the commonest slips: `get_all` for `getAll`. */
function fold(name: string): string {
  return name.toLowerCase().replace(/[_\s-]/g, "");
}

/** Edits between two texts, where swapping neighbours is one; `limit + 1` if there are more. */
function distance(a: string, b: string, limit: number): number {
  if (Math.abs(a.length - b.length) > limit) return limit + 1;
  let older: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        previous[j] + 1,
        row[j - 1] + 1,
        previous[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? older[j - 2] + 1 : Infinity,
      );
    }
    if (Math.min(...row) > limit) return limit + 1;
    [older, previous] = [previous, row];
  }
  return previous[b.length];
}

/** Up to three candidates that `wanted` may be a slip for, the likeliest first. */
export function nearestNames(wanted: string, candidates: Iterable<string>): string[] {
  const target = fold(wanted.slice(0, 200));
  const limit = Math.min(3, Math.ceil(target.length / 4));
  const near: { name: string; cost: number }[] = [];
  for (const name of candidates) {
    const folded = fold(name);
    const [short, long] = folded.length < target.length ? [folded, target] : [target, folded];
    let cost = distance(target, folded, limit);
    if (cost > limit) {
      if (short.length < 3 || !long.includes(short)) continue;
      // A short name inside a long wish is chance; a wish inside a name is a decorated spelling.
      if (short === folded && short.length * 2 < long.length) continue;
      cost = 2.5 - short.length / long.length;
    }
    near.push({ name, cost });
  }
  near.sort((a, b) => a.cost - b.cost);
  const likely = near.filter(({ cost }) => near[0].cost > 0 || cost === 0);
  return [...new Set(likely.map(({ name }) => name))].slice(0, 3);
}

/** A sentence that offers the nearest names, or null if none is near. */
export function didYouMean(wanted: string, candidates: Iterable<string>): string | null {
  const near = nearestNames(wanted, candidates).map((name) => JSON.stringify(name));
  return near.length > 0 ? `Did you mean ${near.join(" or ")}?` : null;
}
