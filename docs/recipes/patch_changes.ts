// What a patch changed. `db` is the old build. For the lines, run `idacode diff OLD NEW`, or
// decompile both sides of a pair.
// Asks: what a patch changed, patch diffing, compare two versions, find the security fix, bindiff, diaphora
const patched = ida.open("patched");

const { changed, added, removed } = db.diff(patched);
function facts(database: Database, at: Func): Set<string> {
  const { strings, constants, callees } = database.functions.getSummary(at);
  // A generated name holds an address, which moves.
  const names = callees.map((f) => f.name).filter((name) => !name.startsWith("sub_"));
  return new Set([...strings.map((s) => JSON.stringify(s)), ...constants.map(hex), ...names]);
}

return {
  changed: changed.map((pair) => {
    const [before, after] = [facts(db, pair.old), facts(patched, pair.new)];
    return {
      old: pair.old.name,
      new: pair.new.name,
      similarity: pair.similarity,
      gained: [...after.difference(before)],
      lost: [...before.difference(after)],
    };
  }),
  added: added.map((f) => f.name),
  removed: removed.map((f) => f.name),
};
