export function grouped(amount: number): string {
  return amount.toLocaleString("en");
}

export function count(amount: number, thing: string): string {
  return `${grouped(amount)} ${thing}${amount === 1 ? "" : "s"}`;
}

export function duration(seconds: number): string {
  if (seconds < 0.9995) return `${(seconds * 1000).toFixed(seconds < 0.00995 ? 1 : 0)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

export function megabytes(bytes: number): string {
  return `${grouped(Math.round(bytes / 2 ** 20))} MB`;
}

/** The time of day, and the date unless it is today. */
export function moment(time: string): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const dateStyle = today ? undefined : "short";
  return date.toLocaleString(undefined, { dateStyle, timeStyle: "medium", hourCycle: "h23" });
}

export function fileName(path: string): string {
  return path.split(/[\\/]/).at(-1) ?? path;
}
