// Map a command dispatcher. Finds both kinds: a switch on a number, and a table of {name, handler}.
// Asks: map a command dispatcher, opcode handlers, command table, protocol message handlers, ioctl codes, which handler runs for each command
const switches = db.instructions.getSwitches().flatMap((table) => {
  if (!table.function) return [];
  const blocks = db.functions.getFlowchart(table.function);
  return table.cases.map(({ values, target }) => {
    const block = blocks.find(({ start }) => start === target);
    // The handler is the first call, or tail call, that the case makes.
    const handler = (block ? db.xrefs.fromEa(block) : [])
      .filter(({ kind }) => kind === "call" || kind === "jump")
      .map(({ to }) => db.functions.getAt(to))
      .find((f) => f && f.address !== table.function.address);
    return { command: values.join(", "), at: target, handler: handler?.name ?? null };
  });
});

const word = BigInt(db.metadata().bitness / 8);
const pointersToCode = db.segments.getAll().filter((s) => s.permissions.includes("x"))
  .flatMap((segment) => db.xrefs.toEa(segment, { kind: "offset" })).filter((x) => !x.function);
const tables = pointersToCode.flatMap(({ from, to }) => {
  const [name] = db.heads.getAt(from - word) ? db.xrefs.fromEa(from - word) : [];
  const command = name && !db.functions.getAt(name.to) && db.strings.getAt(name.to);
  const handler = db.functions.getAt(to);
  return command && handler ? { command, at: from - word, handler: handler.name } : [];
});
return [...switches, ...tables];
