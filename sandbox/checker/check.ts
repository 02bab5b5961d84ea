import { ts } from "ts-morph";
import { CELL, cellFiles, createProgram, moduleFile } from "./cell_files.ts";
import { judge } from "./judge.ts";
import { assignedFields, declarationsOf, parse, type ParsedCell, walk } from "./parse_cell.ts";
import type { Earlier, Module, Problem } from "./questions.ts";
import { findModule } from "./transform.ts";

const MOST_PROBLEMS = 50;
/** Longer types than this are carried as `any`: they would slow every cell that names them. */
const LONGEST_DECLARATIONS = 200_000;

/** The complaint and its first cause; of an overloaded call, the last overload's cause. */
function wordsOf({ messageText: text }: ts.Diagnostic): string {
  if (typeof text === "string") return text;
  const overload = text.code === 2769 ? text.next?.at(-1)?.next?.[0] : undefined;
  const { messageText, next } = overload ?? text;
  return [messageText, next?.[0].messageText].join(" ").trim();
}

/** The outermost node that lies within the span, else the innermost at its start. */
function nodeAt(parent: ts.Node, start: number, end: number): ts.Node {
  const child = parent.getChildren().find((one) => one.getStart() <= start && start < one.end);
  if (!child) return parent;
  const isWrapper = child.kind === ts.SyntaxKind.SyntaxList || ts.isExpressionStatement(child) ||
    ts.isBindingElement(child) || ts.isTypeReferenceNode(child) ||
    ts.isShorthandPropertyAssignment(child) || ts.isVariableDeclaration(child);
  const fits = !isWrapper && child.getStart() === start && child.end <= end;
  return fits ? child : nodeAt(child, start, end);
}

export function syntaxProblems(diagnostics: ts.Diagnostic[] = []): Problem[] {
  return diagnostics.filter(({ file }) => file).slice(0, 1).map((found) => ({
    code: "syntax",
    offset: found.start ?? 0,
    length: found.length ?? 0,
    message: wordsOf(found),
  }));
}

function regexFault(literal: string): string | undefined {
  const end = literal.lastIndexOf("/");
  try {
    new RegExp(literal.slice(1, end), literal.slice(end + 1));
  } catch (error) {
    return Object(error).message;
  }
}

function uncompilable(file: ts.SourceFile, path: string, modules: Module[]): Problem[] {
  const problems: Problem[] = [];
  const refuse = (node: ts.Node, message: string) =>
    problems.push({ code: "syntax", offset: node.getStart(), length: node.getWidth(), message });
  const none = "A cell cannot import modules. Use db, ida and the other globals.";
  walk(file, (node) => {
    const keyword = ts.isMetaProperty(node) ? node.keywordToken : node.kind;
    if (keyword === ts.SyntaxKind.ImportKeyword || ts.isImportEqualsDeclaration(node)) {
      refuse(node, none);
    }
    // V8 would refuse it too, but without saying where.
    const fault = ts.isRegularExpressionLiteral(node) && regexFault(node.text);
    if (fault) refuse(node, `${fault}.`);
    if (!ts.isImportDeclaration(node) && !ts.isExportDeclaration(node)) return;
    const { moduleSpecifier: specifier } = node;
    if (!specifier || !ts.isStringLiteral(specifier)) return;
    if (findModule(modules, path, specifier.text) >= 0) return;
    if (ts.isImportDeclaration(node) && node.importClause?.isTypeOnly) return;
    const missing =
      `Cannot find ${specifier.getText()}. Only a script file can import, and only files that exist.`;
    refuse(specifier, specifier.text[0] === "." ? missing : none);
  });
  return problems;
}

/** What is refused even without a type check, beyond what does not parse. */
export function forbidden(cell: ParsedCell, modules: Module[]): Problem[] {
  const redeclared = declarationsOf(cell)
    .filter(({ name, offset }) => name === "db" && offset !== Infinity)
    .map(({ node }): Problem => ({
      code: "syntax",
      offset: node.getStart(),
      length: node.getWidth(),
      message: "db is already this cell's database. Choose another name.",
    }));
  return [
    ...[...redeclared, ...uncompilable(cell.file, "", modules)]
      .map((problem) => ({ ...problem, offset: cell.toWritten(problem.offset) })),
    ...modules.flatMap(({ path, text }, module) =>
      uncompilable(parse(text), path, modules).map((problem) => ({ ...problem, module }))
    ),
  ];
}

export interface Checked {
  problems: Problem[];
  /** The cell's `.d.ts`, unless its types cannot be written down. */
  declarations(): string | undefined;
}

export function check(cell: ParsedCell, modules: Module[], earlier: Earlier): Checked {
  const files = cellFiles(cell, modules, earlier);
  const program = createProgram(files);
  const sources = [CELL, ...modules.map((_, index) => moduleFile(index))]
    .flatMap((name) => program.getSourceFile(name) ?? []);
  const types = program.getTypeChecker();
  const known = {
    types,
    earlierNames: new Set(earlier.names.map(({ name }) => name)),
    assignedFields: new Set([...earlier.fields, ...sources.flatMap(assignedFields)]),
  };
  const problems: Problem[] = [];
  for (const [index, file] of sources.entries()) {
    for (const found of program.getSemanticDiagnostics(file)) {
      const { start = 0, length = 0 } = found;
      const offset = index === 0 ? start - files.start : start;
      if (offset < 0 || (index === 0 && offset >= cell.text.length)) continue;
      const node = nodeAt(file, start, start + length);
      const verdict = judge(found.code, { ...known, node, message: wordsOf(found) });
      if (!verdict) continue;
      const place = index === 0
        ? { offset: cell.toWritten(offset) }
        : { offset, module: index - 1 };
      problems.push({ code: found.code < 2000 ? "syntax" : "type", ...place, length, ...verdict });
      if (problems.length >= MOST_PROBLEMS) break;
    }
  }
  function declarations(): string | undefined {
    let text: string | undefined;
    if (files.declared.length > 0) {
      program.emit(
        sources[0],
        (_, dts) => text = dts,
        undefined,
        true,
      );
    }
    return text && text.length <= LONGEST_DECLARATIONS ? text : undefined;
  }
  return { problems, declarations };
}
