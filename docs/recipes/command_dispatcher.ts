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
const tables = db.strings.getAll({ minLength: 2 }).flatMap((name) =>
  db.xrefs.toEa(name.address).filter((xref) => !xref.function).flatMap(({ from }) =>
    db.xrefs.fromEa(from + word).flatMap(({ to }) => db.functions.getAt(to) ?? [])
      .map((handler) => ({ command: name.text, at: from, handler: handler.name }))
  )
);
return [...switches, ...tables];
