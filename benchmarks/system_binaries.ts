import { existsSync } from "node:fs";
import { IdacodeError } from "../runtime/mod.ts";

export const GZIP = "/bin/gzip";
export const LS = "/bin/ls";
export const BASH = "/bin/bash";

/** The right answers are read from these files' x86-64 code and ELF tables. */
export function requireFiles(...paths: string[]): void {
  if (Deno.build.target.startsWith("x86_64-unknown-linux") && paths.every(existsSync)) return;
  throw new IdacodeError(
    "unsupported",
    `This benchmark needs x86-64 Linux with ${paths.join(" and ")}. ` +
      "To time any other file, run idacode benchmark FILE.",
  );
}
