// Decode obfuscated strings. Read the decoder, redo it here, and comment each call with its text.
// Asks: decode obfuscated strings, decrypt strings, xor encoded strings, deobfuscate, string encryption
const decoder = "decode"; // decode(data, size, key)

return db.functions.findCalls(decoder).map(({ address, args: [data, size, key] }) => {
  if (data.value === null || size.number === null || key.number === null) {
    return { address, text: null }; // not constants: read this call's pseudocode
  }
  const bytes = db.bytes.getBytesAt(data.value, size.number).map((byte) => byte ^ key.number);
  const text = new TextDecoder().decode(bytes);
  db.comments.setAt(address, JSON.stringify(text));
  return { address, text };
});
