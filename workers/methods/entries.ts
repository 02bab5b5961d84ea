import type { Implementations } from "./implementation.ts";
import { filterMatching } from "./matching.ts";
import { recall } from "./recall.ts";

export const entries: Implementations<`entries.${string}`> = {
  async "entries.getAll"(context, { options: { match } = {} }) {
    const all = await recall(context, "everything", "entries.all", {});
    return await filterMatching(context, all, match, ({ name }) => name);
  },
};
