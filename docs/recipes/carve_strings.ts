// Carve a packed string table. Go and Rust store text without terminators, so only the pointer and
// length that a helper is given tell where each string ends.
// Asks: carve packed string table, strings without terminators, Go strings, Rust strings, pointer and length, strings run together
const helper = "write_text"; // write_text(pointer, length)

return db.functions.findCalls(helper)
  .filter(({ args: [pointer, length] }) => pointer.value !== null && length.number)
  .map(({ address, args: [pointer, { number: length }] }) => {
    const text = db.strings.getAt(pointer.value, { length, encoding: "utf-8" });
    db.comments.setAt(address, JSON.stringify(text));
    return { address: pointer.value, text };
  });
