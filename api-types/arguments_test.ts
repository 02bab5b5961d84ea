import { deepStrictEqual, ok, strictEqual, throws } from "node:assert";
import { argumentsJsonSchema, catalogue, encodeArguments, parseArguments } from "./mod.ts";

const parse = (method, ...args) => parseArguments(method, encodeArguments(args));
const refuses = (message, method, ...args) =>
  throws(() => parse(method, ...args), { code: "invalid_argument", message });

Deno.test('a location is an address, a name or a row, and only "0x…" is hex', () => {
  const at = (value) => parse("functions.getAt", value).at;
  deepStrictEqual([at(16), at(16n), at("0x10"), at("0XfF")], [16n, 16n, 16n, 255n]);
  deepStrictEqual([at("add"), at("dead"), at("10")], ["add", "dead", "10"]);
  deepStrictEqual(at({ address: 16n, name: "f" }), { address: 16n, name: "f" });
  strictEqual(at(0xffffffff81000001n), 0xffffffff81000001n);
});

Deno.test("an address that cannot be exact is refused", () => {
  refuses(/above 2\^53.*bigint/, "functions.getAt", 2 ** 60);
  refuses(/whole number, not 1.5/, "functions.getAt", 1.5);
  refuses(/-0x1, but an address is unsigned/, "functions.getAt", -1n);
  refuses(/fits in 64 bits/, "functions.getAt", { address: 1n << 70n });
});

Deno.test("a misspelt option never passes for no option", () => {
  refuses(/has no field "minsize"/, "functions.getAll", { minsize: 4 });
  refuses(/`kind` is "calls". Use "call" or /, "xrefs.toEa", "f", { kind: "calls" });
});

Deno.test("a wrong call is shown the right one", () => {
  refuses(/`size` is missing. Call it as db.bytes.getBytesAt\(at/, "bytes.getBytesAt", "f");
  refuses(/too many arguments \(2\)/, "names.resolve", "a", "b");
  refuses(/exactly one of pattern, text and immediate/, "bytes.find", { text: "a", immediate: 1 });
  throws(() => parse("functions.get_all"), { code: "not_found", message: /"functions.getAll"/ });
});

Deno.test("a null from a failed getAt does not widen a scope to the whole program", () => {
  refuses(/`scope` cannot be null/, "instructions.getAll", null);
  refuses(/`scope` cannot be null/, "functions.findCalls", "f", { scope: null });
});

Deno.test("options may take the place of an optional scope", () => {
  const expected = { options: { mnemonic: "call" } };
  deepStrictEqual(parse("instructions.getAll", { mnemonic: "call" }), expected);
  deepStrictEqual(parse("instructions.getAll", undefined, { mnemonic: "call" }), expected);
});

Deno.test("a RegExp keeps no position from one row to the next", () => {
  strictEqual(parse("names.getAll", { match: /a/giy }).options.match.flags, "i");
});

Deno.test("bytes are the same however they are written", () => {
  for (const data of ["90 C3", "90c3", [0x90, 0xc3], Uint8Array.of(0x90, 0xc3)]) {
    deepStrictEqual(parse("bytes.patchBytesAt", 1, data).data, Uint8Array.of(0x90, 0xc3));
  }
  refuses(/pairs of hex digits/, "bytes.patchBytesAt", 1, "nop");
  refuses(/cannot be/, "bytes.patchBytesAt", 1, [256]);
});

Deno.test("every method has a JSON Schema that lists its parameters", () => {
  for (const { name, parameters, example } of catalogue()) {
    deepStrictEqual(Object.keys(argumentsJsonSchema(name).properties), parameters);
    ok(example.includes(`${name}(`) || example.includes(`.${name}(`), name);
  }
});
