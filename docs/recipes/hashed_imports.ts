// Resolve hashed imports. Hash each export of the DLL as the sample does, and look the calls up.
// Asks: resolve hashed imports, API hashing, import by hash, ror13, shellcode dynamic imports, hashdb
const resolver = "resolve_api"; // resolve_api(hash)
const dll = ida.open("vault.dll");

// Read the resolver for the real algorithm. For CRC-32: Number("0x" + hash("crc32", name)).
const ror13 = (name: string) =>
  new TextEncoder().encode(name).reduce((sum, byte) => ((sum >>> 13 | sum << 19) + byte) >>> 0, 0);
const exports = new Map(dll.entries.getAll().map(({ name }) => [ror13(name), name]));

return db.functions.findCalls(resolver).map(({ address, args: [{ value }] }) => {
  const name = value === null ? null : exports.get(Number(value & 0xffffffffn)) ?? null;
  if (name) db.comments.setAt(address, name);
  return { address, hash: value, name };
});
