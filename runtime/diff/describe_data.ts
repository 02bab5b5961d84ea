import type { AsyncDatabase, Instruction, Segment, Xref } from "../../api-types/mod.ts";

/** What an xref leads to, in words that survive a rebuild; `null` for anonymous data. */
export type Describe = (xref: Xref, source: Instruction) => string | null;

/**
 * Describes imports by name, strings by text, and loaded constants by their bytes. `outgoing` holds
 * the xrefs by their source.
 */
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
  return ({ to, kind }, { operands }) => {
    const description = known.get(to);
    if (description) return description;
    // A pointer's bytes can look like text, and they move.
    if (outgoing.has(to)) return null;
    const segment = constant.find(({ start, end }) => start <= to && to < end);
    if (!segment) return null;
    const start = Number(to - segment.start);
    // In code, what is loaded is a literal pool, whose words may be distances.
    if (kind === "read" && !segment.permissions.endsWith("x")) {
      const size = operands.find((operand) => operand.kind === "memory")?.size ?? 0;
      return `bytes ${segment.bytes.subarray(start, start + size).toHex()}`;
    }
    if (kind !== "offset") return null;
    const text = decoder.decode(segment.bytes.subarray(start, segment.bytes.indexOf(0, start)));
    return /^([^\p{Cc}\ufffd]|\s)+$/u.test(text) ? `string ${text}` : null;
  };
}
