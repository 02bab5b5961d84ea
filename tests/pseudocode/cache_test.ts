import assert from "node:assert/strict";
import { globSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { workspace } from "../support/workspace.ts";
import { bareEngine } from "./bare_engine.ts";

const WITHOUT_ANGR = 'sys.modules["angr"] = None';
const ENDLESS_PATIENCE = "import engines.angr.pseudocode as p; p._PATIENCE = None";

Deno.test("angr's pseudocode is cached, bounded and the same in any order", async (test) => {
  await using space = await workspace();
  const { at, path } = space;
  function folder(name) {
    mkdirSync(join(space.root, name), { recursive: true });
    return join(space.root, name);
  }
  async function text(engine, name, seconds = 600) {
    const { lines } = await engine.ask("pseudocode.one", { address: at(name), seconds });
    return lines.map((line) => line.text).join("\n");
  }
  const NAMES = ["log_error", "check_length", "handle_request", "deposit"];
  const first = new Map();

  await test.step("a time limit fails one function, until the limit is raised", async () => {
    await using engine = await bareEngine(path, folder("kept"), ENDLESS_PATIENCE);
    await assert.rejects(text(engine, "deposit", 0.001), { code: "timeout", message: /0\.001 s/ });
    const [row] = await engine.ask("pseudocode.many", {
      addresses: [at("deposit")],
      seconds: 0.001,
    });
    assert.match(row.error, /took over/);
    for (const name of NAMES) first.set(name, await text(engine, name));
    assert.match(first.get("check_length"), /"length is too large", 22/);

    const addresses = (await engine.ask("functions.all", {})).map(({ address }) => address);
    const all = engine.ask("pseudocode.many", { addresses, seconds: 600 }, engine.cancel);
    await assert.rejects(all, { code: "cancelled" });
    assert.match(await text(engine, "dispatch"), /case 12: case 13:/);
  });

  await test.step("after a restart, renames and unrelated edits need no angr", async () => {
    await using engine = await bareEngine(path, folder("kept"), WITHOUT_ANGR);
    assert.equal(await text(engine, "check_length"), first.get("check_length"));
    await engine.edit({ kind: "name", address: at("log_error") }, "complain");
    await engine.edit(
      { kind: "variableName", address: at("check_length"), key: "argument:0" },
      "n",
    );
    await engine.edit({ kind: "appliedType", address: at("counter") }, "unsigned int");
    await engine.edit({ kind: "function", address: at("triple") }, false);
    assert.match(
      await text(engine, "check_length"),
      /\(int n\)[^]*complain\("length is too large"/,
    );
    await engine.edit({ kind: "appliedType", address: at("log_error") }, "void (char *)");
    await assert.rejects(text(engine, "check_length"), /angr/);
    assert.equal(await text(engine, "deposit"), first.get("deposit"));
  });

  await test.step("a damaged cache, another order and a system without fork change nothing", async () => {
    const files = globSync(join(folder("kept"), "pseudocode", "*"));
    assert.ok(files.length >= NAMES.length);
    for (const file of files) writeFileSync(file, "damaged");
    await using engine = await bareEngine(path, folder("kept"), "del os.fork");
    await assert.rejects(text(engine, "main", 0.001), { code: "timeout" });
    for (const name of NAMES.toReversed()) assert.equal(await text(engine, name), first.get(name));
  });

  await test.step("many new functions cost one analysis, at the next read", async () => {
    await using engine = await bareEngine(path, folder("edited"), WITHOUT_ANGR);
    const { chunks } = (await engine.ask("functions.at", { addresses: [at("main")] }))[0];
    const starts = (await engine.ask("instructions.in", { ranges: chunks })).slice(1, 51);
    const reports = [];
    const note = (report) => reports.push(report);
    for (const { address } of starts) {
      const changes = [{ slot: { kind: "function", address }, value: true }];
      await engine.ask("edits.prepare", { changes }, note);
      await engine.ask("edits.apply", { changes, mark: { journal: "", entry: 0 } }, note);
    }
    assert.deepEqual([starts.length, reports], [50, []]);
    const slots = starts.map(({ address }) => ({ kind: "function", address }));
    assert.deepEqual(await engine.ask("edits.settle", { slots }, note), []);
    assert.ok(reports.length > 0);
    const found = new Set((await engine.ask("functions.all", {})).map(({ address }) => address));
    assert.ok(starts.every(({ address }) => found.has(address)));
  });
});
