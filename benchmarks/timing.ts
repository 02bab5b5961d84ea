/** The milliseconds that the work takes by the wall clock. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Runs one after another, and gives every result. */
export async function repeat<T>(times: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let index = 0; index < times; index++) results.push(await work(index));
  return results;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export async function medianTime(
  times: number,
  work: (index: number) => Promise<unknown>,
): Promise<number> {
  return median(await repeat(times, (index) => timed(() => work(index))));
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
