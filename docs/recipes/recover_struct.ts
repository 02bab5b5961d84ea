// Recover a struct. Pool what several functions do through one pointer, declare it, and apply it.
// Asks: recover a struct, infer structure layout, reconstruct struct from pointer accesses, field offsets, create struct from usage
const uses = [["update_session", 0], ["reset_session", 0]] as const; // function, argument

const sizes = new Map<number, number>();
for (const [at, argument] of uses) {
  for (const { offset, size } of db.pseudocode.getFieldAccesses(at, argument)) {
    sizes.set(offset, Math.max(size, sizes.get(offset) ?? 1));
  }
}

const integers: Record<number, string> = { 1: "BYTE", 2: "WORD", 4: "DWORD", 8: "QWORD" };
const members = [];
let end = 0;
for (const [offset, size] of [...sizes].sort(([a], [b]) => a - b)) {
  if (offset < end) continue; // overlaps the last field
  if (offset > end) members.push(`char gap_${end.toString(16)}[${offset - end}];`);
  const name = `field_${offset.toString(16)}`;
  members.push(integers[size] ? `${integers[size]} ${name};` : `char ${name}[${size}];`);
  end = offset + size;
}
db.types.parseDeclarations(`#pragma pack(1)\nstruct recovered { ${members.join(" ")} };`);

for (const [at, argument] of uses) {
  const { name } = db.functions.getLocalVariables(at).find((v) => v.argument === argument);
  db.functions.setLocalVariable(at, name, { name: "self", type: "struct recovered *" });
}
return db.pseudocode.decompile(uses[0][0]);
