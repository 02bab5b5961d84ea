import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { needs } from "../tests/support/needs.ts";
import { buildFixture, loggedNames, readSymbols, xorSecrets } from "./mod.ts";

Deno.test(
  "a fixture is stripped, and its symbols are those that nm shows",
  needs("nm"),
  async () => {
    for (const target of ["x86-64", "aarch64", "windows"] as const) {
      const fixture = await buildFixture("general.c", { target });
      assert.deepEqual(readSymbols(await Deno.readFile(fixture.path)), []);
      const listing = execFileSync("nm", [fixture.unstripped], { encoding: "utf8" });
      for (const name of ["main", "checksum_text", "first_account"]) {
        assert.match(
          listing,
          new RegExp(`^0*${fixture.address(name).toString(16)} . ${name}$`, "m"),
        );
      }
    }
  },
);

Deno.test("builds at the same moment share one file, and a later build has the same bytes", async () => {
  const folder = await Deno.makeTempDir();
  const source = pathToFileURL(join(folder, "own.c"));
  await Deno.writeTextFile(source, `// ${folder}\nint main(void) { return 4; }\n`);
  for (const target of ["x86-64", "windows"] as const) {
    const build = () => buildFixture(source, { target });
    const [first, second] = await Promise.all([build(), build()]);
    assert.equal(first.path, second.path);
    const bytes = await Deno.readFile(first.path);
    await Deno.remove(dirname(first.path), { recursive: true });
    assert.deepEqual(await Deno.readFile((await build()).path), bytes);
    await Deno.remove(dirname(first.path), { recursive: true });
  }
  await Deno.remove(folder, { recursive: true });
});

Deno.test("logging.c has 60 named functions, and xor.c holds its 40 strings only encoded", async () => {
  const logging = await buildFixture("logging.c");
  assert.equal(new Set(loggedNames().map(logging.address)).size, 60);
  const bytes = Buffer.from(await Deno.readFile((await buildFixture("xor.c")).path));
  assert.equal(xorSecrets().length, 40);
  for (const { key, text } of xorSecrets()) {
    assert(!bytes.includes(text), text);
    assert(bytes.includes(Buffer.from(Buffer.from(text).map((byte) => byte ^ key))), text);
  }
});
