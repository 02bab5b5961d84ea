import assert from "node:assert/strict";
import { capResult } from "./cap_result.ts";

Deno.test("a list keeps its first rows whole, and a record its small fields", () => {
  const rows = Array.from({ length: 50 }, (_, index) => ({ address: `0x${1000 + index}` }));
  // A row takes 20 characters, and a comma.
  assert.deepEqual(capResult(rows, 70), {
    value: rows.slice(0, 3),
    cuts: ["result has 3 of 50 items"],
  });
  const { value, cuts } = capResult({ text: "x".repeat(5000), name: "main" }, 500);
  assert.equal(value.name, "main");
  assert.deepEqual(cuts, [`result.text has ${value.text.length} of 5000 characters`]);
  assert.equal(capResult("0x140001000", 8).value, null);
});

Deno.test("any value fits any limit, is only ever shortened, and says so just when it was", () => {
  let seed = 9;
  const below = (bound) => (seed = seed * 48271 % 2147483647) % bound;
  const some = (make) => Array.from({ length: below(7) }, make);
  const make = (depth) =>
    [
      () => [null, true, below(1e6), "0x401000"][below(4)],
      () => ["a", '"', "\x01", "😀"][below(4)].repeat(below(400)),
      () => some(() => make(depth - 1)),
      () => Object.fromEntries(some((_, index) => [`key${index}`, make(depth - 1)])),
    ][below(depth > 0 ? 4 : 2)]();
  const isStartOf = (part, whole) => {
    if (typeof part === "string") return whole.startsWith(part) && part.isWellFormed();
    if (typeof part !== "object" || part === null) return part === whole;
    return Object.keys(part).every((key) => isStartOf(part[key], whole[key]));
  };
  for (let round = 0; round < 1500; round++) {
    const [whole, limit] = [[make(3)], 4 + below(2000)];
    const { value, cuts } = capResult(whole, limit);
    assert.ok(JSON.stringify(value).length <= limit, `round ${round}`);
    assert.ok(isStartOf(value, whole), `round ${round}`);
    assert.equal(cuts.length > 0, JSON.stringify(whole).length > limit, `round ${round}`);
  }
});
