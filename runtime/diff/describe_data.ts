import type { AsyncDatabase, Segment, Xref } from "../../api-types/mod.ts";

/** What an xref leads to, in words that survive a rebuild; `null` for anonymous data. */
export type Describe = (xref: Xref) => string | null;

/** Describes imports by name and strings by text. `outgoing` holds the xrefs by their source. */
export async function describeData(
  db: AsyncDatabase,
  segments: Segment[],
  outgoing: Map<bigint, Xref[]>,
): Promise<Describe> {
  const known = new Map<bigint, string>();
  const wide = (await db.strings.getAll()).filter((row) => row.encoding !== "utf-8");
  for (const { address, text } of wide) known.set(address, `string ${text}`);
  for (const { address, thunk, name } of await db.imports.getAll()) {
    known.set(address, `import ${name}`);
    if (thunk !== null) known.set(thunk, `import ${name}`);
  }

  // The bytes, not the list of strings: that lacks "%d", and the tails that a linker has merged.
  const constant: (Segment & { bytes: Uint8Array })[] = [];
  for (const segment of segments) {
    if (!segment.permissions.startsWith("r-")) continue;
    const bytes = await db.bytes.getBytesAt(segment.start, segment.end - segment.start);
    constant.push({ ...segment, bytes });
  }

  const decoder = new TextDecoder();
  return ({ to, kind }) => {
    const description = known.get(to);
    if (description) return description;
    // A pointer's bytes can look like text, and they move.
    if (kind !== "offset" || outgoing.has(to)) return null;
    const segment = constant.find(({ start, end }) => start <= to && to < end);
    if (!segment) return null;
    const start = Number(to - segment.start);
    const text = decoder.decode(segment.bytes.subarray(start, segment.bytes.indexOf(0, start)));
    return /^([^\p{Cc}\ufffd]|\s)+$/u.test(text) ? `string ${text}` : null;
  };
}
