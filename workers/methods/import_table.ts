import type { EngineImport, EngineXref, Hex } from "../contract/mod.ts";
import type { Context } from "./context.ts";

export interface ImportTable {
  all: EngineImport[];
  /** By slot, stub and alias. */
  byAddress: Map<Hex, EngineImport>;
  byName: Map<string, EngineImport>;
}

export function importTable(context: Context): Promise<ImportTable> {
  return context.remember("imports", "layout", async () => {
    const all = await context.ask("imports.all", {});
    return {
      all,
      byAddress: new Map(all.flatMap((row) => addressesOf(row).map((address) => [address, row]))),
      byName: new Map(all.toReversed().map((row) => [row.name, row])),
    };
  });
}

/** Every address that means the import. */
export function addressesOf({ address, stubs, aliases }: EngineImport): Hex[] {
  return [...new Set([address, ...stubs, ...aliases])];
}

/** Whether a reference only links an import's own parts, as its stub's jump does. */
export function isLinkage({ byAddress }: ImportTable, xref: EngineXref): boolean {
  const imported = byAddress.get(xref.to);
  return imported !== undefined && imported === byAddress.get(xref.function?.address ?? xref.from);
}
