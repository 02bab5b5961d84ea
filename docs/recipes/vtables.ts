// C++ vtables and their methods. With GCC's and Clang's RTTI, a class's name leads to its typeinfo,
// and that to each vtable: [offset to top, typeinfo, method, method, …]. Works when stripped.
// Asks: C++ vtables, virtual methods, virtual function table, vftable, RTTI, list classes
const word = BigInt(db.metadata().bitness / 8);
const pointersTo = (at: bigint) => db.xrefs.toEa(at).filter((x) => !x.function).map((x) => x.from);

function methodsFrom(slot: bigint, nulls = 0): string[] {
  if (!db.heads.getAt(slot)) return [];
  const target = db.xrefs.fromEa(slot)[0]?.to ?? slot; // an import's slot has the import's name
  const name = db.names.getAt(target);
  const isMethod = db.functions.getAt(target) || name?.includes("pure_virtual");
  if (isMethod) return [name, ...methodsFrom(slot + word)];
  // GCC leaves an abstract class's two destructors null.
  const isNull = nulls < 2 && db.bytes.getValueAt(slot, "pointer") === 0n;
  const rest = isNull ? methodsFrom(slot + word, nulls + 1) : [];
  return rest.length > 0 ? [null, ...rest] : [];
}

return db.strings.getAll({ match: /^(N|St)?\d+[A-Z_]\w*$/i, minLength: 2 }).flatMap((name) =>
  pointersTo(name.address)
    .flatMap((field) => pointersTo(field - word))
    .map((slot) => ({
      class: db.names.demangleName(`_ZTS${name.text}`)?.replace(/^typeinfo name for ?/, ""),
      vtable: slot + word,
      methods: methodsFrom(slot + word),
    }))
    .filter(({ methods }) => methods.length > 0)
);
