import { deepStrictEqual, strictEqual, throws } from "node:assert";
import { runInNewContext } from "node:vm";
import { catalogue, decodeResult, encodeArguments } from "./mod.ts";

const decode = (method, value, decoding?) =>
  decodeResult(catalogue().find(({ name }) => name === method).shape, value, decoding);

Deno.test("arguments cross as JSON without losing a digit", () => {
  deepStrictEqual(
    encodeArguments([0xffffffff81000001n, -5n, /a+/i, Uint8Array.of(0, 255), new Set([1n])]),
    ["0xffffffff81000001", "-0x5", { regex: "a+", flags: "i" }, { bytes: "00ff" }, ["0x1"]],
  );
});

Deno.test("a skipped argument is null, and a last one is dropped", () => {
  deepStrictEqual(encodeArguments([undefined, { a: undefined }, undefined]), [null, {}]);
});

Deno.test("a row crosses without its lists", () => {
  deepStrictEqual(encodeArguments([{ address: 16n, name: "f", calls: [1n, 2n] }]), [
    { address: "0x10", name: "f" },
  ]);
});

Deno.test("what JSON would turn into null is refused, since null deletes", () => {
  const circular = { self: {} };
  circular.self = circular;
  for (const value of [NaN, Infinity, () => {}, Symbol(), { name: NaN }, circular]) {
    throws(() => encodeArguments([value]), TypeError);
  }
});

Deno.test("a result holds one object for each function, across chunks too", () => {
  const xref = () => ({
    from: "0x11",
    to: "0x20",
    kind: "call",
    function: { address: "0x10", name: "f" },
  });
  const decoding = { functions: new Map() };
  const [first] = decode("xrefs.toEa", [xref()], decoding);
  const [second, third] = decode("xrefs.toEa", [xref(), { ...xref(), function: null }], decoding);
  deepStrictEqual(first, {
    from: 17n,
    to: 32n,
    kind: "call",
    function: { address: 16n, name: "f" },
  });
  strictEqual(first.function, second.function);
  strictEqual(third.function, null);
});

Deno.test("text that looks like an address stays text", () => {
  deepStrictEqual(decode("strings.getAt", "0x10"), "0x10");
  deepStrictEqual(
    decode("bytes.getValueAt", {
      tag: "0x10",
      big: { $bigint: "-0x10" },
      odd: [{ $number: "NaN" }],
    }),
    { tag: "0x10", big: -16n, odd: [NaN] },
  );
});

Deno.test("both directions work in a context that has only the built-ins", () => {
  const code = `JSON.stringify((${encodeArguments})([(${decodeResult})("address", "0x2a")]))`;
  strictEqual(runInNewContext(code), '["0x2a"]');
});
