import assert from "node:assert/strict";
import { readEntryPoint } from "./binutils.ts";
import type { Case } from "./case.ts";
import { EVERY } from "./subjects.ts";

export const entries: Case[] = [
  {
    name: "entries.getAll has objdump's start address",
    on: EVERY,
    async run({ db, path }) {
      const start = await readEntryPoint(path);
      const all = await db.entries.getAll();
      assert(all.some(({ kind, address }) => kind === "entry" && address === start));
    },
  },
  {
    name: "entries.getAll has a library's exports, and nothing that it hides",
    on: ["library", "DLL"],
    async run({ db, at }) {
      const exported = (await db.entries.getAll({ match: /^vault_/ }))
        .map(({ name, address, kind, forwarder }) => [name, address, kind, forwarder]);
      assert.deepEqual(
        exported.sort(),
        ["vault_close", "vault_open", "vault_read", "vault_wipe"]
          .map((name) => [name, at(name), "export", null]),
      );
    },
  },
];
