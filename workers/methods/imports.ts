import { importCallCounts } from "./callers.ts";
import type { Implementations } from "./implementation.ts";
import { importTable } from "./import_table.ts";
import { filterMatching } from "./matching.ts";

export const imports: Implementations<`imports.${string}`> = {
  async "imports.getAll"(context, { options = {} }) {
    const { all } = await importTable(context);
    const named = await filterMatching(context, all, options.match, ({ name }) => name);
    const rows = await filterMatching(context, named, options.module, ({ module }) => module);
    const counts = await importCallCounts(context);
    return rows.map(({ address, name, module, ordinal, stubs }) => ({
      address,
      name,
      module,
      ordinal,
      thunk: stubs.at(0) ?? null,
      callCount: counts.get(address) ?? 0,
    }));
  },
};
