import type { LocationArgument } from "../../api-types/mod.ts";
import type { EngineXref, Range } from "../contract/mod.ts";
import { usesOf } from "./callers.ts";
import type { Context } from "./context.ts";
import { fieldXrefs } from "./field_xrefs.ts";
import type { Implementations } from "./implementation.ts";
import {
  expandSegment,
  functionAround,
  isRange,
  locateItem,
  locateMapped,
  locateRange,
  locateScope,
  spansOf,
} from "./locations.ts";
import { collect } from "./pacing.ts";
import { bySource, xrefsFrom, xrefsTo } from "./references.ts";
import { rangeAt, toHex, toRange } from "./spans.ts";
import { encodeText } from "./text.ts";

export const xrefs: Implementations<`xrefs.${string}`> = {
  async "xrefs.toEa"(context, { at: given, options: { kind } = {} }) {
    const at = await expandSegment(context, given);
    if (isRange(at)) {
      return ofKind(
        context,
        await xrefsTo(context, [toRange(await locateRange(context, at))]),
        kind,
      );
    }
    const text = stringRange(at);
    const found = text
      ? await xrefsTo(context, [text])
      : await usesOf(context, [toHex(await locateItem(context, at))]);
    return ofKind(context, found, kind);
  },

  async "xrefs.fromEa"(context, { at: given, options: { kind } = {} }) {
    const at = await expandSegment(context, given);
    const ranges = isRange(at)
      ? (await locateScope(context, at)).map(toRange)
      : await sourceRanges(context, at);
    return ofKind(context, await xrefsFrom(context, ranges), kind);
  },

  "xrefs.toField": (context, { type, member }) => fieldXrefs(context, type, member),
};

async function ofKind(context: Context, found: EngineXref[], kind?: EngineXref["kind"]) {
  const rows = await collect(
    context,
    found,
    (xref) => !kind || xref.kind === kind ? xref : undefined,
  );
  return rows.sort(bySource);
}

/** Linkers let one string be the tail of another, so a string's row stands for all its bytes. */
function stringRange(at: LocationArgument): Range | null {
  if (typeof at !== "object" || typeof at.text !== "string" || !("encoding" in at)) return null;
  const bytes = encodeText(at.text, at.encoding === "utf-8" ? "utf-8" : "utf-16le");
  return rangeAt(at.address, Math.max(1, bytes.length));
}

async function sourceRanges(context: Context, at: LocationArgument): Promise<Range[]> {
  const address = await locateMapped(context, at);
  // A head has a name too, but stands for its one item.
  if (typeof at === "string" || (typeof at === "object" && "name" in at && at.kind !== "code")) {
    const found = await functionAround(context, address);
    if (found?.address === toHex(address)) return spansOf(found).map(toRange);
  }
  const [head] = await context.ask("heads.at", { addresses: [toHex(address)] });
  return [head ? rangeAt(head.address, head.size) : rangeAt(address)];
}
