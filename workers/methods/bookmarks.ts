import type { Implementations } from "./implementation.ts";
import { locateMapped, withFunctions } from "./locations.ts";
import { listSlots, noteText, setSlot } from "./slot_edits.ts";
import { byAddress, toHex } from "./spans.ts";

export const bookmarks: Implementations<`bookmarks.${string}`> = {
  async "bookmarks.setAt"(context, { at, text }) {
    const address = toHex(await locateMapped(context, at));
    return await setSlot(context, { slot: { kind: "bookmark", address }, value: noteText(text) });
  },

  async "bookmarks.getAll"(context) {
    const rows = (await listSlots(context, ["bookmark"]))
      .map(({ slot, value }) => ({ address: slot.address, text: value ?? "" }));
    return await withFunctions(context, rows.sort(byAddress));
  },
};
