// Find code by a string. Where only a table points to the text, the table's users are the code.
// Asks: code by string, who uses this string, which function prints this message, find error message, string references
const wanted = /licence|show-status/i;

function usersOfTable(text: StringItem): FunctionRef[] {
  return db.xrefs.toEa(text).flatMap(({ from }) => {
    // Code refers to a table's start, which is the nearest address that it uses below the slot.
    const below = db.xrefs.toEa({ start: from - 0x400n, end: from + 1n }).filter((x) => x.function);
    const start = below.reduce((best, { to }) => to > best ? to : best, 0n);
    return below.filter(({ to }) => to === start).map((x) => x.function);
  });
}

return db.strings.getAll({ match: wanted }).map((s) => {
  const users = s.functions.length > 0 ? s.functions : usersOfTable(s);
  return { text: s.text, functions: [...new Set(users.map((f) => f.name))] };
});
