// The checker's process. It reads untrusted code, so it has no permissions and can be killed.
import { SourceMap } from "node:module";
import vm from "node:vm";
import { readLine, writeLine } from "../blocking_stdio.ts";
import { checkSeconds } from "../limits.ts";
import { loadFixedFiles } from "./cell_files.ts";
import { check, forbidden, syntaxProblems } from "./check.ts";
import { complete, hover } from "./editor.ts";
import { assignedFields, declarationsOf, parse, parseCell } from "./parse_cell.ts";
import type { Compiled, Problem, Question, Questions, Source } from "./questions.ts";
import { transformCell, transformModule } from "./transform.ts";

function transform({ text, modules }: Source) {
  const cell = parseCell(text);
  const own = transformCell(cell, modules);
  const imported = modules.map((module) => transformModule(module, modules));
  const unparsed: Problem[] = [
    ...syntaxProblems(own.diagnostics).map((one) => ({
      ...one,
      offset: cell.toWritten(one.offset),
    })),
    ...imported.flatMap(({ diagnostics }, module) =>
      syntaxProblems(diagnostics).map((one) => ({ ...one, module }))
    ),
  ];
  const problems = unparsed.length > 0 ? unparsed : forbidden(cell, modules);
  return { cell, problems, scripts: [...imported, own].map(({ outputText }) => outputText) };
}

const compile: Questions["compile"] = ({ source, earlier, check: isChecked }): Compiled => {
  const { cell, problems, scripts } = transform(source);
  const checked = isChecked && problems.length === 0
    ? check(cell, source.modules, earlier)
    : undefined;
  problems.push(...checked?.problems ?? []);
  if (problems.length > 0) return { problems, scripts: [], declared: [], fields: [] };
  return {
    problems,
    scripts,
    declared: declarationsOf(cell)
      .filter(({ offset }) => offset !== Infinity)
      .map(({ name, kind, offset }) => ({ name, kind, offset })),
    declarations: checked?.declarations(),
    fields: assignedFields(cell.file),
  };
};

const diagnose: Questions["diagnose"] = ({ source, earlier }) => {
  const { cell, problems } = transform(source);
  return problems.length > 0 ? problems : check(cell, source.modules, earlier).problems;
};

/** A string and a regex end with their line, so another line cannot mend them. */
const OPEN_ON_ONE_LINE = [1002, 1161];
const OPEN_TEMPLATE = 1160;

function stopsShort(text: string): boolean {
  const cell = parseCell(text);
  const [first] = transformCell(cell, []).diagnostics ?? [];
  if (!first || OPEN_ON_ONE_LINE.includes(first.code)) return false;
  const rest = cell.text.slice(first.start).replace(/\/\/.*/g, "");
  if (first.code === OPEN_TEMPLATE || rest.trim() === "") return true;
  // Half an object literal is a block with an error in the middle.
  return /^\s*\{/.test(text) && stopsShort(`return ${text.trimStart()}`);
}

/** Source maps are made only now, since most cells throw nothing. */
const locate: Questions["locate"] = ({ source: { text, modules }, script, line, column }) => {
  const module = modules.at(script);
  const cell = parseCell(text);
  const { sourceMapText = "" } = module
    ? transformModule(module, modules, true)
    : transformCell(cell, modules, true);
  const map = new SourceMap(JSON.parse(sourceMapText));
  const generatedLine = line - (module ? 2 : 1);
  const entry = map.findEntry(generatedLine, column - 1);
  // Our own statements, such as a loop's poll, have no entry on their line.
  if (!("originalLine" in entry) || entry.generatedLine !== generatedLine) return null;
  const file = module ? parse(module.text) : cell.file;
  const offset = file.getLineStarts()[entry.originalLine] + entry.originalColumn;
  return module ? { module: script, offset } : { offset: cell.toWritten(offset) };
};

function answer({ kind, about }: Question): unknown {
  switch (kind) {
    case "compile":
      return compile(about);
    case "diagnose":
      return diagnose(about);
    case "isUnfinished":
      return stopsShort(about.source.text);
    case "complete":
      return complete(about);
    case "hover":
      return hover(about);
    case "locate":
      return locate(about);
  }
}

const timer = vm.createContext();

/** The host keeps the time. This ends a runaway whose host has been killed. */
function answerInTime(line: string): unknown {
  timer.work = () => answer(JSON.parse(line));
  return vm.runInContext("work()", timer, { timeout: 2 * checkSeconds(line.length) * 1000 });
}

loadFixedFiles(JSON.parse(readLine()));
// Parses the library and compiles TypeScript's hot paths while the host still opens its database.
compile({
  source: { text: "const rows = db.functions.getAll().map((f) => f.name)", modules: [] },
  earlier: { names: [], declarations: {}, fields: [] },
  check: true,
});
writeLine("{}");

while (true) {
  const line = readLine();
  try {
    writeLine(JSON.stringify({ answer: answerInTime(line) }));
  } catch (error) {
    writeLine(JSON.stringify({ failed: String(error) }));
    // Thrown from anywhere, it may have left TypeScript's scanner or our shared files half-changed.
    Deno.exit();
  }
}
