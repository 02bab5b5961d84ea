import { basename } from "node:path";
import type { WaitOptions } from "./options.ts";

/** The first database whose `wait` ends. Progress says which one it is about. */
export async function firstDone<T extends { path: string }>(
  databases: T[],
  wait: (database: T, options: WaitOptions) => Promise<unknown>,
  options: WaitOptions,
): Promise<T> {
  const found = new AbortController();
  const signal = AbortSignal.any([found.signal, options.signal ?? found.signal]);
  try {
    return await Promise.race(databases.map(async (database) => {
      await wait(database, {
        signal,
        onProgress: ({ text, fraction }) =>
          options.onProgress?.({ text: `${basename(database.path)}: ${text}`, fraction }),
      });
      return database;
    }));
  } finally {
    found.abort();
  }
}
