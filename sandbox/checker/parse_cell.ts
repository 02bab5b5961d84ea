import { ts } from "ts-morph";
import type { Declared } from "./questions.ts";

export interface ParsedCell {
  /** The cell, with parentheses around a closing object literal. */
  text: string;
  file: ts.SourceFile;
  /** From an offset in `text` to one in what the user wrote, and back. */
  toWritten(offset: number): number;
  fromWritten(offset: number): number;
}

const OPENING = ";(";
const STARTS_AS_OBJECT = /^\{(?:\s|\/\/.*\n)*(?:\}|\.\.\.|\[.*\]\s*:|[\w$]+\s*[:,}]|["'])/;

export function parse(text: string): ts.SourceFile {
  return ts.createSourceFile("/cell.ts", text, ts.ScriptTarget.ESNext, true);
}

/** Parses a cell, reading a last `{a: 1}` as the value that it was meant for and not as a block. */
export function parseCell(written: string): ParsedCell {
  const file = parse(written);
  const start = file.statements.findLast(ts.isBlock)?.getStart();
  if (start !== undefined && STARTS_AS_OBJECT.test(written.slice(start))) {
    const { end } = file.statements.findLast((statement) => !ts.isEmptyStatement(statement))!;
    const literal = `${OPENING}${written.slice(start, end).replace(/;$/, "")})`;
    if (ts.transpileModule(literal, { reportDiagnostics: true }).diagnostics?.length === 0) {
      const text = written.slice(0, start) + literal + written.slice(end);
      return {
        text,
        file: parse(text),
        toWritten: (offset) => offset < start ? offset : Math.max(offset - OPENING.length, start),
        fromWritten: (offset) => offset < start ? offset : offset + OPENING.length,
      };
    }
  }
  return { text: written, file, toWritten: (offset) => offset, fromWritten: (offset) => offset };
}

/** Calls `visit` on every node below this one, except below those for which it returns false. */
export function walk(node: ts.Node, visit: (node: ts.Node) => boolean | void): void {
  // A long chain of operators would overflow the stack of a recursive walk.
  const pending = [node];
  for (let next; (next = pending.pop());) {
    ts.forEachChild(next, (child) => void (visit(child) !== false && pending.push(child)));
  }
}

export function boundNames(name: ts.BindingName): ts.Identifier[] {
  if (ts.isIdentifier(name)) return [name];
  return name.elements.flatMap((part) => ts.isBindingElement(part) ? boundNames(part.name) : []);
}

export function importedNames({ importClause }: ts.ImportDeclaration): ts.Identifier[] {
  const bindings = importClause?.namedBindings;
  const named = bindings && ts.isNamedImports(bindings) ? bindings.elements : [bindings];
  return [importClause, ...named].flatMap((part) => part?.name ?? []);
}

/** `using` ends with its cell, so it alone does not last. */
export function isLasting(statement: ts.Statement): statement is ts.VariableStatement {
  return ts.isVariableStatement(statement) &&
    !(statement.declarationList.flags & ts.NodeFlags.Using);
}

export function isVarList(node: ts.Node): node is ts.VariableDeclarationList {
  return ts.isVariableDeclarationList(node) && !(node.flags & ts.NodeFlags.BlockScoped);
}

/** A function or a class keeps its own `var`s. */
export function holdsVars(node: ts.Node): boolean {
  return ts.isFunctionLike(node) || ts.isClassLike(node) || ts.isModuleDeclaration(node);
}

/** The names that `var` declares inside a statement, as in `try { var a = 1 } catch {}`. */
function nestedVars(statement: ts.Statement): ts.Identifier[] {
  const names: ts.Identifier[] = [];
  walk(statement, (node) => {
    if (isVarList(node)) names.push(...node.declarations.flatMap(({ name }) => boundNames(name)));
    return !holdsVars(node);
  });
  return names;
}

export interface Declaration extends Declared {
  node: ts.Identifier;
  isExported: boolean;
}

/** What a cell declares at its top level. */
export function declarationsOf({ file, toWritten }: ParsedCell): Declaration[] {
  return file.statements.flatMap((statement) => {
    const modifiers = ts.canHaveModifiers(statement) ? ts.getModifiers(statement) ?? [] : [];
    const has = (kind: ts.SyntaxKind) => modifiers.some((modifier) => modifier.kind === kind);
    const isExported = has(ts.SyntaxKind.ExportKeyword) && !has(ts.SyntaxKind.DefaultKeyword);
    const start = toWritten(statement.getStart());
    const declare = (nodes: ts.Identifier[], kind: Declared["kind"], offset: number) =>
      nodes.map((node) => ({ name: node.text, kind, offset, node, isExported }));
    if (ts.isVariableStatement(statement)) {
      const { declarations, flags } = statement.declarationList;
      const names = declarations.flatMap(({ name }) => boundNames(name));
      // What only informs the checker, as in `declare const db`, changes nothing that lasts.
      if (has(ts.SyntaxKind.DeclareKeyword) || flags & ts.NodeFlags.Using) {
        return declare(names, "fixed", Infinity);
      }
      return declare(names, flags & ts.NodeFlags.Const ? "fixed" : "variable", start);
    }
    if (ts.isImportDeclaration(statement)) return declare(importedNames(statement), "fixed", -1);
    const isHoisted = ts.isFunctionDeclaration(statement) || ts.isTypeAliasDeclaration(statement) ||
      ts.isInterfaceDeclaration(statement);
    const isNamed = isHoisted || ts.isClassDeclaration(statement) ||
      ts.isEnumDeclaration(statement) || ts.isModuleDeclaration(statement);
    if (!isNamed) return declare(nestedVars(statement), "variable", start);
    if (!statement.name || !ts.isIdentifier(statement.name)) return [];
    return declare([statement.name], "fixed", isHoisted ? -1 : start);
  });
}

export function isAssignment(node: ts.Node): node is ts.BinaryExpression {
  return ts.isBinaryExpression(node) && node.operatorToken.kind >= ts.SyntaxKind.FirstAssignment &&
    node.operatorToken.kind <= ts.SyntaxKind.LastAssignment;
}

/** The `b` of every `a.b = …` or `a["b"] = …`, and the fields that `Object.assign` is given. */
export function assignedFields(file: ts.SourceFile): string[] {
  const fields = new Set<string>();
  walk(file, (node) => {
    if (isAssignment(node) && ts.isPropertyAccessExpression(node.left)) {
      fields.add(node.left.name.text);
    }
    if (isAssignment(node) && ts.isElementAccessExpression(node.left)) {
      const { argumentExpression: key } = node.left;
      if (ts.isStringLiteralLike(key)) fields.add(key.text);
    }
    if (!ts.isCallExpression(node) || node.expression.getText() !== "Object.assign") return;
    for (const { properties } of node.arguments.slice(1).filter(ts.isObjectLiteralExpression)) {
      for (const { name } of properties) if (name && ts.isIdentifier(name)) fields.add(name.text);
    }
  });
  return [...fields];
}
