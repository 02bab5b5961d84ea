import assert from "node:assert/strict";
import type { Case } from "./case.ts";
import { ONE_EDITED } from "./subjects.ts";

export const annotations: Case[] = [
  {
    name: "getAnnotations gives back what applyAnnotations applied",
    on: ONE_EDITED,
    async run({ db, at }) {
      const address = at("apply_twice");
      const applied = await db.applyAnnotations({
        names: [{ address, name: "apply_twice" }],
        comments: [{ address, kind: "function", text: "Calls its argument twice." }],
        types: [{ name: "step_t", declaration: "typedef int (*step_t)(int);" }],
        appliedTypes: [{ address, declaration: "int apply_twice(step_t step, int value)" }],
      });
      assert.deepEqual(applied, { changed: 4, skipped: [] });
      assert.match(await db.pseudocode.decompile(address), /apply_twice\(.*step.*, int value\)/);
      const all = await db.getAnnotations();
      assert.equal(all.names.find((row) => row.address === address)?.name, "apply_twice");
      assert.equal(all.comments.find((row) => row.address === address)?.kind, "function");
      assert.match(
        all.appliedTypes.find((row) => row.address === address)?.declaration ?? "",
        /step/,
      );
      assert.equal((await db.applyAnnotations(all)).changed, 0);
      await assert.rejects(db.applyAnnotations({ ...all, sha256: "0".repeat(64) }), /force/);
    },
  },
];
