import assert from "node:assert/strict";
import { diffPseudocode } from "./diff_pseudocode.ts";

function edits(old, fresh, functions = {}, addresses = [[], []]) {
  const [before, after] = [old, fresh]
    .map((text, side) => ({ text, addresses: new Set(addresses[side]) }));
  return diffPseudocode(before, after, new Map(Object.entries(functions)))
    .filter((line) => /^[-+]/.test(line));
}

Deno.test("moved functions, globals, labels and addresses are no change", () => {
  const old = "sub_1100(g_4010, 0x2004);\nLABEL_1130:\nsub_1200(dword_40A0);";
  const fresh = "sub_1200(g_4020, 0x2014);\nLABEL_1230:\nsub_1300(dword_40B0);";
  const functions = { sub_1200: "sub_1100", sub_1300: "sub_1200" };
  assert.deepEqual(edits(old, fresh, functions, [[0x2004n], [0x2014n]]), []);
});

Deno.test("a new variable does not show as a change to those numbered after it", () => {
  const old = "v1 = f(a1);\nv2 = g(v1);\nreturn v2;";
  const fresh = "v1 = check();\nv2 = f(a1);\nv3 = g(v2);\nreturn v3;";
  assert.deepEqual(edits(old, fresh), ["+v1_new = check();"]);
});

Deno.test("another constant, field, argument, type, string or variable is a change", () => {
  for (
    const [old, fresh] of [
      ["f(0x2004);", "f(0x2014);"],
      ["p->field_8 = 0;", "p->field_10 = 0;"],
      ["return a1;", "return a2;"],
      ["int32_t x;", "int64_t x;"],
      ['puts("v1");', 'puts("v2");'],
      ["sha1(x);", "sha256(x);"],
      ["free(v1);", "free(v2);"],
    ]
  ) {
    const start = "v1 = f();\nv2 = g(v1);\n";
    assert.deepEqual(edits(start + old, start + fresh), [`-${old}`, `+${fresh}`]);
  }
});

Deno.test("a call of an added function shows, even where it has an old function's address", () => {
  assert.deepEqual(edits("sub_1100();", "sub_1100();", { sub_1200: "sub_1100" }), [
    "-sub_1100();",
    "+sub_1100_new();",
  ]);
});

Deno.test("a new guard does not show the lines that it indents", () => {
  assert.deepEqual(edits("f(v1);\ng(v2);", "if (a1) {\n  f(v2);\n  g(v3);\n}"), [
    "+if (a1) {",
    "+}",
  ]);
});
