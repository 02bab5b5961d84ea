import { fixtureSource } from "./build_fixture.ts";

/** The names that the 60 functions of `logging.c` log, as its source has them. */
export function loggedNames(): string[] {
  const source = Deno.readTextFileSync(fixtureSource("logging.c"));
  return [...source.matchAll(/STEP\((\w+), \d+\)/g)].map((match) => match[1]);
}

/** The 40 strings that `xor.c` hides, as its source has them. No two share a key. */
export function xorSecrets(): { key: number; text: string }[] {
  const source = Deno.readTextFileSync(fixtureSource("xor.c"));
  return [...source.matchAll(/SECRET\((0x\w+), "(.*)"\)/g)]
    .map(([, key, text]) => ({ key: Number(key), text }));
}
