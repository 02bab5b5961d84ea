import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";
import { ts } from "ts-morph";
import { CHECKOUT } from "./support/cli.ts";

const MAY_IMPORT = {
  "api-types": [],
  sandbox: ["api-types"],
  workers: ["api-types"],
  runtime: ["sandbox", "workers", "api-types"],
  mcp: ["runtime"],
  web: ["runtime", "mcp"],
  conformance: ["runtime"],
  benchmarks: ["runtime"],
  cli: ["runtime", "mcp", "web", "conformance", "benchmarks"],
};

function forbiddenImports(file, text) {
  const [folder] = file.split("/");
  return ts.preProcessFile(text).importedFiles
    .filter(({ fileName }) => fileName.startsWith("."))
    .map(({ fileName }) => join(dirname(file), fileName))
    .filter((target) => !target.startsWith(`${folder}/`) && target !== "package.json")
    .filter((target) => !MAY_IMPORT[folder].some((other) => target === `${other}/mod.ts`))
    .map((target) => `${file} imports ${target}`);
}

function sources(pattern) {
  return globSync(pattern, { cwd: CHECKOUT })
    .map((file) => [file.replaceAll("\\", "/"), readFileSync(join(CHECKOUT, file), "utf8")]);
}

Deno.test("each folder imports only the mod.ts of the folders that it may use", () => {
  const files = sources(`{${Object.keys(MAY_IMPORT)}}/**/*.ts`)
    .filter(([file]) => !file.endsWith("_test.ts"));
  assert.ok(files.length > 100);
  assert.deepEqual(files.flatMap(([file, text]) => forbiddenImports(file, text)), []);
});

Deno.test("the import check catches a forbidden folder, a way past mod.ts and a lazy import", () => {
  const text = `import "../workers/mod.ts"; export * from "../runtime/handle.ts";
    import "../runtime/mod.ts"; await import("../sandbox/mod.ts");`;
  assert.equal(forbiddenImports("mcp/server.ts", text).length, 3);
});

Deno.test("neither engine imports the other", () => {
  const crossings = sources("workers/engines/*/**/*.py").filter(([file, text]) =>
    new RegExp(`^\\s*(from|import) engines\\.${file.includes("/ida/") ? "angr" : "ida"}\\b`, "m")
      .test(text)
  );
  assert.deepEqual(crossings.map(([file]) => file), []);
});
