// `repl_history` has one JSON string a line, so that a cell of several lines stays one entry.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { privateDirectory } from "../runtime/mod.ts";

export const HISTORY_SIZE = 1000;

const fileOf = (home: string) => join(privateDirectory(home), "repl_history");

function entryOf(line: string): string[] {
  try {
    const entry = JSON.parse(line);
    return typeof entry === "string" ? [entry] : [];
  } catch {
    // A killed process or a full disk can leave half a line.
    return [];
  }
}

/** What was entered in earlier runs, the newest first. */
export function readHistory(home: string): string[] {
  const file = fileOf(home);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
  const kept = lines.slice(-HISTORY_SIZE);
  if (lines.length > 2 * HISTORY_SIZE) writeFileSync(file, `${kept.join("\n")}\n`);
  return kept.flatMap(entryOf).reverse();
}

/** Appends at once, so that two REPLs keep each other's entries and a kill loses none. */
export function addToHistory(home: string, entry: string): void {
  try {
    appendFileSync(fileOf(home), `${JSON.stringify(entry)}\n`, { mode: 0o600 });
  } catch {
    // A full disk must not end the session and its variables.
  }
}
