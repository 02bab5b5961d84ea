import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

/** The full path of a command on `PATH`, or of a file that exists; else `null`. */
export function locate(thing: string): string | null {
  const folders = (Deno.env.get("PATH") ?? "").split(delimiter);
  const candidates = isAbsolute(thing) ? [thing] : folders.map((folder) => join(folder, thing));
  return candidates.find((path) => existsSync(path)) ?? null;
}

/**
 * Test options that skip the test without these commands, files or conditions, except in CI:
 * `Deno.test("…", needs("objdump", "/bin/gzip"), () => …)`.
 */
export function needs(...things: (string | boolean)[]): { ignore: boolean } {
  const present = things.every((thing) => typeof thing === "string" ? locate(thing) : thing);
  return { ignore: !present && Deno.env.get("CI") !== "true" };
}
