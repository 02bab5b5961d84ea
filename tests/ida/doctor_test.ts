import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type StandIn, standIn } from "./stand_in_ida.ts";

async function doctor(ida: StandIn, flags: string[] = [], env = {}) {
  const { code, stdout } = await ida.run(["doctor", "--json", ...flags], env);
  const findings = JSON.parse(stdout).findings.map((f) => [f.subject, `${f.status}: ${f.detail}`]);
  return { code, ...Object.fromEntries(findings) };
}

Deno.test("doctor", async (t) => {
  await using ida = await standIn({ decompiler: false });

  await t.step("tries IDA out, and says how to get what it can do without", async () => {
    const found = await doctor(ida);
    assert.equal(found.code, 0);
    assert.equal(found.IDA, `ok: ${ida.ida}`);
    assert.match(found.Python, /^ok: Python 3\.\d+/);
    assert.match(found.Engine, /^ok: ida 9\.5 /);
    assert.match(found["GUI plugin"], /^missing: .*plugin install ida-nexus/);
    assert.match(found.Decompiler, /^missing: This IDA has no decompiler for metapc \(64 bits\)/);
  });

  await t.step("fails for a folder that is not IDA's, and does not turn to angr", async () => {
    const found = await doctor(ida, ["--ida-dir", ida.folder]);
    assert.equal(found.code, 1);
    assert.match(found.IDA, /^failed: --ida-dir names .* has no libidalib/);
    assert.equal(found.Engine, undefined);
  });

  await t.step("finds IDA by idalib's configuration, and reports its licence", async () => {
    mkdirSync(ida.env.IDAUSR, { recursive: true });
    const configuration = JSON.stringify({ Paths: { "ida-install-dir": ida.ida } });
    writeFileSync(join(ida.env.IDAUSR, "ida-config.json"), configuration);
    ida.install({ licence: false });
    const found = await doctor(ida, [], { IDADIR: "" });
    assert.equal(found.code, 1);
    assert.match(found.Engine, /^failed: .*no usable licence/);
  });

  await t.step("checks a file for consistency", async () => {
    ida.install({ troubled: false });
    const { code, stdout } = await ida.run(["doctor", "--conformance", ida.path]);
    assert.match(stdout, /^## Conformance: [1-9]\d* passed, 0 failed/);
    assert.match(stdout, /ida 9\.5/);
    assert.equal(code, 0);
  });
});
