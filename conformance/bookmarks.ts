import assert from "node:assert/strict";
import type { Case } from "./case.ts";
import { ONE_EDITED } from "./subjects.ts";

export const bookmarks: Case[] = [
  {
    name: "bookmarks.setAt sets, replaces and deletes what bookmarks.getAll lists",
    on: ONE_EDITED,
    async run({ db, at }) {
      await db.bookmarks.setAt(at("commands"), "table");
      await db.bookmarks.setAt(at("die"), "first");
      const replaced = await db.bookmarks.setAt(at("die"), "second");
      assert.deepEqual(replaced, { old: "first", new: "second" });
      assert.deepEqual(
        (await db.bookmarks.getAll()).map((row) => [row.address, row.text, row.function?.address]),
        [[at("die"), "second", at("die")], [at("commands"), "table", undefined]],
      );
      for (const name of ["commands", "die"]) await db.bookmarks.setAt(at(name), null);
      assert.deepEqual(await db.bookmarks.getAll(), []);
    },
  },
];
