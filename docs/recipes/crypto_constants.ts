// Find crypto constants. A compiler puts each in an instruction or in a table, so look for both.
// Asks: find crypto, findcrypt, encryption, cipher, hash algorithm, checksum, AES, SHA, MD5, CRC32, TEA, ChaCha
const words = {
  "MD5": 0xd76aa478,
  "SHA-1": 0x5a827999,
  "SHA-256": 0x428a2f98,
  "SHA-512": 0xd728ae22,
  "CRC-32": 0xedb88320,
  "TEA": 0x9e3779b9,
  "ChaCha or Salsa": 0x61707865,
  "Blowfish": 0x243f6a88,
  "FNV-1": 0x01000193,
};
const little = db.metadata().endian === "little";
const tables = { "AES S-box": "63 7c 77 7b f2 6b 6f c5", "AES inverse": "52 09 6a d5 30 36 a5 38" };

function inData(pattern: string) {
  return db.bytes.find({ pattern }).filter((hit) => !hit.function)
    .flatMap(({ address }) => {
      const users = db.xrefs.toEa(address).map((x) => x.function);
      return (users.length > 0 ? users : [null]).map((user) => ({ address, function: user }));
    });
}

function wordHits(word: number) {
  const bytes = new Uint8Array(4);
  new DataView(bytes.buffer).setUint32(0, word, little);
  return [...db.bytes.find({ immediate: word }), ...inData(hex(bytes))];
}

return [
  ...Object.entries(words).map(([algorithm, word]) => ({ algorithm, hits: wordHits(word) })),
  ...Object.entries(tables).map(([algorithm, start]) => ({ algorithm, hits: inData(start) })),
].flatMap(({ algorithm, hits }) =>
  hits.map((hit) => ({ algorithm, address: hit.address, function: hit.function?.name ?? null }))
);
