import assert from "node:assert/strict";
import { basename } from "node:path";
import type { Case } from "./case.ts";

export const ida: Case[] = [
  {
    name: "ida.open gives a second database, which ida.list shows and close gives up",
    on: ["library"],
    async run({ db, handle, locate, at }) {
      const dll = await locate("DLL");
      const other = await handle.ida.open(dll.path);
      const ready = await handle.ida.waitAny([other]);
      assert.equal(await ready.names.resolve("vault_open"), dll.at("vault_open"));
      assert((await handle.ida.list()).some(({ path }) => basename(path) === basename(dll.path)));
      await other.close();
      assert.equal(await db.names.resolve("vault_open"), at("vault_open"));
    },
  },
];
