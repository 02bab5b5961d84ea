import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { cells } from "../tests/support/cells.ts";
import { bundleCells, bundleScript, CELL_MARKER } from "./mod.ts";

function folderOf(files) {
  const folder = Deno.makeTempDirSync({ prefix: "my scrïpts " });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    Deno.writeTextFileSync(join(folder, name), text);
  }
  return {
    path: (name) => join(folder, name),
    [Symbol.dispose]: () => Deno.removeSync(folder, { recursive: true }),
  };
}

Deno.test("a script runs with what it imports, in every form", async () => {
  using files = folderOf({
    "run/main.ts": `\ufeff/// <reference path="./db.d.ts" />\r
      import count, { names as list, type Options } from "../lib/all.ts";\r
      import * as state from "../lib/state";\r
      import table from "./table.json" with { type: "json" };\r
      // import "./gone.ts";\r
      const options: Options = { prefix: table.prefix };\r
      return [list(options), count, state.loads, state.late];`,
    "run/table.json": '\ufeff{"prefix": "x_"}',
    "lib/all.ts": `export * from "./names.ts"; import { loads } from "./state.ts";
      export default db.functions.getAll().length + loads.length;`,
    "lib/names.ts": `import { loads } from "./state.ts"; loads.push("names");
      export interface Options { prefix: string }
      export const names = (o: Options) => db.functions.getAll().map((f) => o.prefix + f.name);`,
    "lib/state.ts": "export const loads = ['state'], late = await Promise.resolve(5); // last",
  });
  await using c = cells();
  assert.deepEqual(
    await c.value(await bundleScript(files.path("run/main.ts"))),
    [["x_f0", "x_f1", "x_f2"], 5, ["state", "names"], 5],
  );
  assert.deepEqual(await c.value("list({ prefix: '' })"), ["f0", "f1", "f2"]);
});

Deno.test("errors name the file and the line that they are in", async () => {
  using files = folderOf({
    "lib.ts": "export function fail(n: number) {\n  throw Error('no');\n}",
    "typo.ts": "\nexport const all = db.functions.get_all();",
    "throws.ts": "import { fail } from './lib.ts';\n\n fail(1)",
    "misuses.ts": "import { fail } from './lib.ts';\nfail('one')",
    "imports_typo.ts": "import './typo.ts'",
    "lacks.ts": "\nimport { a } from './gone.ts'",
  });
  await using c = cells();
  for (
    const [script, code, line, message] of [
      ["throws.ts", "thrown", 3, /^lib\.ts:2:9: Error: no$/],
      ["misuses.ts", "type", 2, /'string' is not assignable/],
      ["imports_typo.ts", "type", undefined, /^typo\.ts:2:33: db\.functions has no method/],
      ["lacks.ts", "syntax", 2, /Cannot find '\.\/gone\.ts'/],
    ]
  ) {
    const error = await c.error(await bundleScript(files.path(script)));
    assert.deepEqual([error.code, error.line], [code, line], script);
    assert.match(error.message, message);
  }
  await assert.rejects(bundleScript(files.path("none.ts")), { code: "not_found" });
  await assert.rejects(bundleScript(files.path("")), { code: "invalid_argument" });
});

Deno.test("a saved session splits into cells that keep the file's line numbers", async () => {
  const text = `${CELL_MARKER}\nconst a = 1\n${CELL_MARKER}\nconst a = 'x'\na.nope\n`;
  using files = folderOf({ "saved.ts": text.replaceAll("\n", "\r\n") });
  await using c = cells();
  const [first, second, ...rest] = await bundleCells(files.path("saved.ts"));
  await c.value(first);
  assert.deepEqual([(await c.error(second)).line, rest], [5, []]);
});
