import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { privateDirectory } from "../runtime/mod.ts";

export const HISTORY_SIZE = 1000;

const fileOf = (home: string) => join(privateDirectory(home), "repl_history");

/** The lines typed in earlier runs, the newest first. */
export function readHistory(home: string): string[] {
  const file = fileOf(home);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
  const kept = lines.slice(-HISTORY_SIZE);
  if (lines.length > 2 * HISTORY_SIZE) writeFileSync(file, `${kept.join("\n")}\n`);
  return kept.reverse();
}

/** Appends at once, so that two REPLs keep each other's lines and a kill loses none. */
export function addToHistory(home: string, line: string): void {
  if (line.trim() !== "") appendFileSync(fileOf(home), `${line}\n`, { mode: 0o600 });
}
