// `findCalls` on the angr engine, where an argument is not the next word. The values are arguments.c's.
import assert from "node:assert/strict";
import { buildFixture } from "../conformance/mod.ts";
import { workspace } from "./support/workspace.ts";

const SOURCE = new URL("formats/arguments.c", import.meta.url);

for (const target of ["x86", "x86-64", "arm", "mips", "windows"]) {
  Deno.test(`each argument is read from its own place on ${target}`, async () => {
    await using space = await workspace();
    const { path, address } = await buildFixture(SOURCE, { target });
    const { db } = await space.open({ allowWrite: true }, path);
    async function passed(name, count) {
      const calls = await db.functions.findCalls(address(name));
      assert.equal(calls.length, 1);
      return calls[0].args.slice(0, count).map(({ value }) => value);
    }

    await db.types.applyAt(address("takes_wide"), "void f(int, long long, int)");
    assert.deepEqual(await passed("takes_wide", 3), [1n, 0x200000003n, 4n]);
    await db.types.applyAt(address("takes_real"), "void f(int, double, int)");
    assert.deepEqual(await passed("takes_real", 3), [5n, null, 7n]);
    for (const style of target === "x86" ? ["fastcall", "thiscall", "regparm", "stdcall"] : []) {
      assert.deepEqual(await passed(`as_${style}`, 4), [11n, 12n, 13n, 14n], style);
      await db.types.applyAt(address(`as_${style}`), `void __${style} f(int, int, int, int)`);
      assert.deepEqual(await passed(`as_${style}`, 4), [11n, 12n, 13n, 14n], style);
    }
    if (target === "arm") assert.deepEqual(await passed("maybe_called", 2), [41n, 42n]);
  });
}
