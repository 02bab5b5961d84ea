// First-look triage. What the file is, what it uses, and where to start reading.
// Asks: triage, first look, overview, survey_binary, what does this binary do, where to start, summarize the program
const { format, processor, entryPoint } = db.metadata();
const functions = db.functions.getAll({ thunk: false });
const top = <T>(count: number, rows: T[], score: (row: T) => number) =>
  rows.toSorted((a, b) => score(b) - score(a)).slice(0, count);
const usedStrings = db.strings.getAll({ minLength: 6 }).filter((s) => s.functions.length > 0);

return {
  file: `${format} ${processor}, ${functions.length} functions`,
  entryPoint,
  segments: top(6, db.segments.getAll(), (s) => Number(s.end - s.start)).map((s) =>
    `${s.name} ${s.permissions} ${s.end - s.start}`
  ),
  exports: db.entries.getAll().filter((e) => e.kind === "export").slice(0, 20).map((e) => e.name),
  imports: top(40, db.imports.getAll(), (i) => i.callCount).map((i) => i.name).join(" "),
  largest: top(5, functions, (f) => f.size).map((f) => `${f.name}: ${f.size} bytes`),
  mostCalled: top(5, functions, (f) => f.callCount).map((f) => `${f.name}: ${f.callCount} calls`),
  strings: top(20, usedStrings, (s) => s.text.length).map((s) => s.text.slice(0, 80)),
};
