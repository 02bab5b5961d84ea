import { diffArrays, structuredPatch } from "diff";

/** One build's pseudocode for a function. */
export interface Listing {
  text: string;
  /** The addresses that the function refers to, which may show as plain numbers. */
  addresses: Set<bigint>;
}

/** Literals, so that their content is left alone; numbers; and names, `a::b` included. */
const TOKEN = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|\b0x[\da-f]+|\b[a-z_]\w*(?:::\w+)*/gi;
/** What engines number: `v3`, `LABEL_12`, `dword_4010`, `struct_0`, `ptr1`. Not `field_8` or `a1`. */
const NUMBERED =
  /^(?!field_|padding_|sub_)(?:\w+_(?:0x)?[\dA-Fa-f]*\d[\dA-Fa-f]*|(?!a\d)[a-z]+\d+)$/;

/**
 * The hunks of a unified diff, in the old build's names. Whatever only moved or was numbered anew
 * does not show. `functions` gives the old name of each paired function, by its new name.
 */
export function diffPseudocode(
  old: Listing,
  fresh: Listing,
  functions: Map<string, string>,
): string[] {
  const oldFunctions = new Set(functions.values());
  const [before, after] = [old, fresh].map(({ text, addresses }, side) =>
    text.trimEnd().split("\n").map((line) => {
      const loose: string[] = [];
      const masked = line.replace(TOKEN, (token, offset: number) => {
        if (side === 0 ? oldFunctions.has(token) : functions.has(token)) {
          return side === 0 ? token : functions.get(token) ?? token;
        }
        const isCalled = line[offset + token.length] === "(";
        const isLoose = /^0x/i.test(token)
          ? addresses.has(BigInt(token))
          : NUMBERED.test(token) && !isCalled && !/int\d+(_t)?$/.test(token);
        if (!isLoose) return token;
        loose.push(token);
        return "\0";
      });
      return { masked: masked.trim(), loose };
    })
  );

  const renames = vote(before, after);
  const taken = new Set([...renames.values(), ...oldFunctions]);
  const renamed = fresh.text.replace(TOKEN, (token) => {
    return functions.get(token) ?? renames.get(token) ??
      (taken.has(token) ? `${token}_new` : token);
  });
  const [from, to] = [old.text, renamed].map((text) => text.trimEnd() + "\n");
  // A new guard indents all that it encloses.
  const options = { context: 3, ignoreWhitespace: true };
  return structuredPatch("", "", from, to, "", "", options).hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
}

interface Line {
  masked: string;
  loose: string[];
}

/**
 * Lines that differ only in their loose tokens vote on which new token is which old one. The result
 * is one to one, so a line that uses another variable than before still shows.
 */
function vote(before: Line[], after: Line[]): Map<string, string> {
  const votes = new Map<string, { old: string; fresh: string; count: number }>();
  let [left, right] = [0, 0];
  const parts = diffArrays(before.map((line) => line.masked), after.map((line) => line.masked));
  for (const { added, removed, count } of parts) {
    for (let step = 0; !added && !removed && step < count; step++) {
      before[left + step].loose.forEach((old, index) => {
        const fresh = after[right + step].loose[index];
        const key = `${old} ${fresh}`;
        votes.set(key, { old, fresh, count: (votes.get(key)?.count ?? 0) + 1 });
      });
    }
    if (!added) left += count;
    if (!removed) right += count;
  }
  const renames = new Map<string, string>();
  const used = new Set<string>();
  for (const { old, fresh } of [...votes.values()].sort((a, b) => b.count - a.count)) {
    if (renames.has(fresh) || used.has(old)) continue;
    renames.set(fresh, old);
    used.add(old);
  }
  return renames;
}
