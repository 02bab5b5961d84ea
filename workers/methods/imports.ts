import { importCallCounts } from "./callers.ts";
import { demangleMatching } from "./demangling.ts";
import type { Implementations } from "./implementation.ts";
import { importTable } from "./import_table.ts";
import { filterMatching } from "./matching.ts";

export const imports: Implementations<`imports.${string}`> = {
  async "imports.getAll"(context, { options = {} }) {
    const { all } = await importTable(context);
    const named = await demangleMatching(context, all, options.match);
    const rows = await filterMatching(context, named, options.module, ([{ module }]) => module);
    const counts = await importCallCounts(context);
    return rows.map(([{ address, name, module, ordinal, stubs }, demangled]) => ({
      address,
      name,
      demangled,
      module,
      ordinal,
      thunk: stubs.at(0) ?? null,
      callCount: counts.get(address) ?? 0,
    }));
  },
};
