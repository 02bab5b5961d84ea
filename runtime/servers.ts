// Where running HTTP servers are found. `<id>.json` means nothing unless `<id>.lock` is held.
import { globSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import {
  homeDirectory,
  isLocked,
  lock,
  privateDirectory,
  writeJsonAtomically,
} from "../workers/mod.ts";
import type { HomeOptions } from "./discovery.ts";

/** It holds no token, so that a listing can be shown to anyone. */
export interface RunningServer {
  command: "serve" | "notebook" | "dashboard";
  url: string;
  pid: number;
  files: string[];
}

function filesOf(id: string, { home }: HomeOptions): [record: string, lock: string] {
  const stem = join(privateDirectory(homeDirectory(home), "servers"), id);
  return [`${stem}.json`, `${stem}.lock`];
}

/** Lists the server until the result is disposed of, or this process ends. */
export async function announceServer(
  server: RunningServer,
  options: HomeOptions = {},
): Promise<Disposable> {
  const files = filesOf(crypto.randomUUID(), options);
  const held = await lock(files[1]);
  writeJsonAtomically(files[0], server);
  return {
    [Symbol.dispose]() {
      held.close();
      for (const file of files) rmSync(file, { force: true });
    },
  };
}

/** The servers that run on this home. Clears away the records of those that were killed. */
export function discoverServers(options: HomeOptions = {}): RunningServer[] {
  const cwd = privateDirectory(homeDirectory(options.home), "servers");
  return globSync("*.json", { cwd }).flatMap((name): RunningServer[] => {
    const files = filesOf(basename(name, ".json"), options);
    try {
      if (isLocked(files[1])) return [JSON.parse(Deno.readTextFileSync(files[0]))];
    } catch (error) {
      // It ended just now.
      if (!(error instanceof Deno.errors.NotFound)) throw error;
    }
    for (const file of files) rmSync(file, { force: true });
    return [];
  }).sort((a, b) => a.pid - b.pid);
}
