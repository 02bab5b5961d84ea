// Find crypto constants. A compiler puts each in an instruction or in a table, so look for both.
// Asks: find crypto, findcrypt, encryption, cipher, hash algorithm, checksum, AES, SHA, MD5, CRC32, TEA, ChaCha
const constants = {
  "AES S-box": "63 7c 77 7b f2 6b 6f c5",
  "CRC-32 table": "00 00 00 00 96 30 07 77",
  "CRC-32": 0xedb88320,
  "MD5": 0xd76aa478,
  "SHA-1": 0x5a827999,
  "SHA-256": 0x428a2f98,
  "TEA": 0x9e3779b9,
  "ChaCha or Salsa": 0x61707865,
  "Blowfish": 0x243f6a88,
};

function find(constant: number | string) {
  if (typeof constant === "string") return db.bytes.find({ pattern: constant });
  const bytes = new Uint8Array(4);
  new DataView(bytes.buffer).setUint32(0, constant, db.metadata().endian === "little");
  const inData = db.bytes.find({ pattern: hex(bytes) }).filter((hit) => !hit.function);
  return [...db.bytes.find({ immediate: constant }), ...inData];
}

return Object.entries(constants).flatMap(([algorithm, constant]) =>
  find(constant).map((hit) => {
    const near = { start: hit.address - 8n, end: hit.address + 1n }; // a table may start earlier
    const users = hit.function ? [hit] : db.xrefs.toEa(near);
    const functions = [...new Set(users.flatMap((user) => user.function?.name ?? []))];
    return { algorithm, address: hit.address, functions };
  })
);
