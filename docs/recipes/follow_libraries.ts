// Follow an executable into its libraries. Joins its imports with their exports, and shows what
// each of those calls in turn. The libraries are analysed side by side.
// Asks: follow an executable into its libraries, which library implements this import, shared objects, DLL dependencies, several binaries, cross-binary
const libraries = ["vault.so"].map((path) => ida.open(path));

const imports = new Map(db.imports.getAll().map((row) => [row.name, row]));
return libraries.flatMap((library) => {
  const file = library.metadata().path.split(/[\\/]/).at(-1);
  const outside = new Set(library.imports.getAll().map(({ name }) => name));
  return library.entries.getAll()
    .filter((entry) => imports.has(entry.name) && library.functions.getAt(entry))
    .map((entry) => ({
      name: entry.name,
      callers: db.functions.getCallers(imports.get(entry.name)).map((f) => f.name),
      library: file,
      reaches: library.functions.getCallGraph({ roots: [entry] }).nodes
        .map((f) => f.name).filter((name) => outside.has(name)),
    }));
});
