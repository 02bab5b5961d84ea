// Completion and hover, for the REPL and the notebook.
import { ts } from "ts-morph";
import { CELL, type CellFiles, cellFiles, fixedFiles, LIBRARY, OPTIONS } from "./cell_files.ts";
import { parseCell } from "./parse_cell.ts";
import type { Questions } from "./questions.ts";

/** Declared by TypeScript's library, but taken out of a cell's context. */
const ABSENT = /^(SharedArrayBuffer|WebAssembly|Atomics|WeakRef|FinalizationRegistry|eval)$/;

let files: CellFiles;
let version = 0;
let service: ts.LanguageService | undefined;

function open({ source, earlier, offset }: Parameters<Questions["hover"]>[0]) {
  const cell = parseCell(source.text);
  files = cellFiles(cell, source.modules, earlier);
  version++;
  service ??= ts.createLanguageService({
    // A person who looks at a type wants to see that it can be null.
    getCompilationSettings: () => ({ ...OPTIONS, strictNullChecks: true }),
    getScriptFileNames: () => [...files.texts.keys()],
    getScriptVersion: (name) => fixedFiles.has(name) ? "" : String(version),
    getScriptSnapshot: (name) => ts.ScriptSnapshot.fromString(files.texts.get(name) ?? ""),
    resolveModuleNameLiterals: (specifiers, importer) => files.resolve(specifiers, importer),
    fileExists: (name) => files.texts.has(name),
    readFile: (name) => files.texts.get(name),
    getDefaultLibFileName: () => LIBRARY,
    getCurrentDirectory: () => "/",
  });
  const toWritten = (position: number) => cell.toWritten(position - files.start);
  return { service, position: files.start + cell.fromWritten(offset), toWritten };
}

export const complete: Questions["complete"] = (question) => {
  const { service, position, toWritten } = open(question);
  const found = service.getCompletionsAtPosition(CELL, position, {});
  const before = question.source.text.slice(0, question.offset);
  const word = before.slice(-200).match(/[\p{ID_Continue}$]*$/u)![0];
  const span = found?.optionalReplacementSpan;
  const from = span ? Math.min(toWritten(span.start), before.length) : before.length - word.length;
  const typed = before.slice(from).toLowerCase();
  const items = (found?.entries ?? [])
    .filter(({ name, kind }) =>
      name.toLowerCase().startsWith(typed) && kind !== ts.ScriptElementKind.warning &&
      !(found?.isGlobalCompletion && ABSENT.test(name))
    )
    .sort((a, b) => a.sortText.localeCompare(b.sortText))
    .map(({ name, kind }) => ({ name, kind }));
  return { from, items };
};

export const hover: Questions["hover"] = (question) => {
  const { service, position, toWritten } = open(question);
  const found = service.getQuickInfoAtPosition(CELL, position);
  if (!found) return null;
  const { start, length } = found.textSpan;
  return {
    from: toWritten(start),
    to: toWritten(start + length),
    // That an earlier cell's name arrives by an import is our own business.
    text: ts.displayPartsToString(found.displayParts).replace(/^\(alias\) |\nimport .*$/g, ""),
    doc: ts.displayPartsToString(found.documentation).replace(/\s*\n\s*/g, " "),
  };
};
