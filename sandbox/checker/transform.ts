// Turns a cell into a script whose declarations last:
//   "use strict"; var <names>; $idacode.run(async (cell) => { <assignments>; return <last> })
import { posix } from "node:path";
import { ts } from "ts-morph";
import {
  boundNames,
  holdsVars,
  importedNames,
  isLasting,
  isVarList,
  type ParsedCell,
} from "./parse_cell.ts";
import type { Module } from "./questions.ts";

const { factory: make, SyntaxKind } = ts;
const id = (name: string) => make.createIdentifier(name);
const member = (owner: string, name: string) =>
  make.createPropertyAccessExpression(id(owner), name);
const assign = (target: ts.Expression, value: ts.Expression) =>
  make.createExpressionStatement(make.createAssignment(target, value));
const SCOPE = "$idacodeScope";

/** The index of the module that `specifier` means in the file at `importer`, or -1. */
export function findModule(modules: Module[], importer: string, specifier: string): number {
  if (!/^\.\.?\//.test(specifier)) return -1;
  const path = posix.join(posix.dirname(importer), specifier);
  return modules.findIndex((module) => module.path === path || module.path === `${path}.ts`);
}

/** Starts every loop's body with `if (--turns < 0) turns = $idacode.poll()`. */
const pollInLoops: ts.TransformerFactory<ts.SourceFile> = (context) => {
  const turns = id("$idacodeTurns");
  const poll = make.createIfStatement(
    make.createLessThan(make.createPrefixDecrement(turns), make.createNumericLiteral(0)),
    assign(turns, make.createCallExpression(member("$idacode", "poll"), undefined, [])),
  );
  const visit = (node: ts.Node): ts.Node => {
    const body = ts.isIterationStatement(node, false) ? node.statement : undefined;
    return ts.visitEachChild(node, (child) => {
      if (child !== body) return visit(child);
      return make.createBlock([poll, ts.visitNode(body, visit, ts.isStatement)], true);
    }, context);
  };
  return (file) => ts.visitEachChild(file, visit, context);
};

/** A declaration's pattern as the target of an assignment. */
function targetOf(name: ts.BindingName): ts.Expression {
  if (ts.isIdentifier(name)) return name;
  const defaulted = ({ name, initializer }: ts.BindingElement) =>
    initializer ? make.createAssignment(targetOf(name), initializer) : targetOf(name);
  const target = ts.isArrayBindingPattern(name)
    ? make.createArrayLiteralExpression(name.elements.map((part) => {
      if (!ts.isBindingElement(part)) return part;
      return part.dotDotDotToken ? make.createSpreadElement(defaulted(part)) : defaulted(part);
    }))
    : make.createObjectLiteralExpression(
      name.elements.map((part) =>
        part.dotDotDotToken
          ? make.createSpreadAssignment(defaulted(part))
          : make.createPropertyAssignment(
            part.propertyName ?? boundNames(part.name)[0].text,
            defaulted(part),
          )
      ),
    );
  return ts.setTextRange(target, name);
}

/** Turns every `var` within a statement into an assignment, and tells `declare` its names. */
function withoutVars(
  statement: ts.Statement,
  declare: (name: ts.Identifier) => void,
  context: ts.TransformationContext,
): ts.Statement {
  const asExpression = ({ declarations }: ts.VariableDeclarationList) =>
    declarations.map(({ name, initializer }) => {
      boundNames(name).forEach(declare);
      return initializer ? make.createAssignment(targetOf(name), initializer) : targetOf(name);
    }).reduce((left, right) => make.createComma(left, right));
  const visit = (node: ts.Node): ts.Node => {
    if (isVarList(node)) return asExpression(node);
    if (!ts.isVariableStatement(node) || !isVarList(node.declarationList)) {
      return holdsVars(node) || ts.isExpression(node)
        ? node
        : ts.visitEachChild(node, visit, context);
    }
    return make.createExpressionStatement(
      make.createVoidExpression(asExpression(node.declarationList)),
    );
  };
  return ts.visitNode(statement, visit, ts.isStatement);
}

/** Makes a last statement return its value, from within `if` and `try` too. */
function returning(statement: ts.Statement): ts.Statement {
  const block = (node: ts.Block) =>
    make.updateBlock(
      node,
      node.statements.map((inner, index, all) => index < all.length - 1 ? inner : returning(inner)),
    );
  if (ts.isExpressionStatement(statement)) {
    return ts.setTextRange(make.createReturnStatement(statement.expression), statement);
  }
  if (ts.isBlock(statement)) return block(statement);
  if (ts.isIfStatement(statement)) {
    const { expression, thenStatement, elseStatement: other } = statement;
    return make.createIfStatement(expression, returning(thenStatement), other && returning(other));
  }
  if (!ts.isTryStatement(statement)) return statement;
  const { tryBlock, catchClause: clause, finallyBlock } = statement;
  const caught = clause && make.createCatchClause(clause.variableDeclaration, block(clause.block));
  return make.createTryStatement(block(tryBlock), caught, finallyBlock);
}

function importAssignments(statement: ts.ImportDeclaration, modules: Module[]): ts.Statement[] {
  const { moduleSpecifier: specifier } = statement;
  const index = ts.isStringLiteral(specifier) ? findModule(modules, "", specifier.text) : -1;
  const exports = make.createElementAccessExpression(member(SCOPE, "modules"), Math.max(index, 0));
  return importedNames(statement).map((name) => {
    const { parent } = name;
    if (ts.isNamespaceImport(parent)) return assign(name, exports);
    const field = ts.isImportSpecifier(parent) ? (parent.propertyName ?? name).text : "default";
    return assign(
      name,
      make.createElementAccessExpression(exports, make.createStringLiteral(field)),
    );
  });
}

function asCell(cell: ParsedCell, modules: Module[]): ts.TransformerFactory<ts.SourceFile> {
  return (context) => (file) => {
    const names = new Set<string>();
    const hoisted: ts.Statement[] = [];
    const body: ts.Statement[] = [];
    const lasting = (name: ts.Identifier) => (names.add(name.text), id(name.text));
    const last = file.statements.findLast((statement) =>
      !ts.isEmptyStatement(statement) && !ts.isFunctionDeclaration(statement) &&
      !ts.isExportDeclaration(statement) && statement.kind !== SyntaxKind.NotEmittedStatement
    );
    for (const statement of file.statements) {
      if (ts.isExportDeclaration(statement)) continue;
      if (ts.isImportDeclaration(statement)) {
        importedNames(statement).forEach(lasting);
        hoisted.push(...importAssignments(statement, modules));
        continue;
      }
      if (ts.isFunctionDeclaration(statement)) {
        const { name, modifiers, asteriskToken, parameters, body } = statement;
        if (!name || !body) continue;
        // Left unnamed, so that it calls whatever a later cell puts under its name.
        hoisted.push(assign(
          lasting(name),
          make.createFunctionExpression(
            modifiers?.filter((modifier) => modifier.kind === SyntaxKind.AsyncKeyword),
            asteriskToken,
            undefined,
            undefined,
            parameters,
            undefined,
            body,
          ),
        ));
        continue;
      }
      const written = ts.getOriginalNode(statement);
      if (written.pos >= 0) {
        const offset = cell.toWritten(written.getStart(cell.file));
        body.push(assign(member(SCOPE, "at"), make.createNumericLiteral(offset)));
      }
      if (isLasting(statement)) {
        for (const { name, initializer } of statement.declarationList.declarations) {
          boundNames(name).forEach(lasting);
          body.push(assign(targetOf(name), initializer ?? make.createVoidZero()));
        }
      } else if (ts.isClassDeclaration(statement) && statement.name) {
        const { name, heritageClauses: heritage, members } = statement;
        const value = make.createClassExpression(undefined, name, undefined, heritage, members);
        body.push(assign(lasting(name), value));
      } else {
        const plain = ts.isExportAssignment(statement)
          ? make.createExpressionStatement(statement.expression)
          : withoutVars(statement, lasting, context);
        body.push(statement === last ? returning(plain) : plain);
      }
    }
    const run = make.createArrowFunction(
      [make.createModifier(SyntaxKind.AsyncKeyword)],
      undefined,
      [make.createParameterDeclaration(undefined, undefined, SCOPE)],
      undefined,
      undefined,
      make.createBlock([...hoisted, ...body], true),
    );
    const variables = [...names].map((name) => make.createVariableDeclaration(name));
    return make.updateSourceFile(file, [
      make.createExpressionStatement(make.createStringLiteral("use strict")),
      ...(names.size > 0 ? [make.createVariableStatement(undefined, variables)] : []),
      make.createExpressionStatement(
        make.createCallExpression(member("$idacode", "run"), undefined, [run]),
      ),
    ]);
  };
}

function transpile(
  text: string,
  options: ts.CompilerOptions,
  after: ts.TransformerFactory<ts.SourceFile>[],
): ts.TranspileOutput {
  return ts.transpileModule(text, {
    reportDiagnostics: true,
    transformers: { after },
    compilerOptions: {
      target: ts.ScriptTarget.ESNext,
      moduleDetection: ts.ModuleDetectionKind.Force,
      newLine: ts.NewLineKind.LineFeed,
      removeComments: true,
      ...options,
    },
  });
}

export function transformCell(cell: ParsedCell, modules: Module[], sourceMap = false) {
  // An import that this cell does not use still declares a name for the next.
  const options = { module: ts.ModuleKind.ESNext, verbatimModuleSyntax: true, sourceMap };
  return transpile(cell.text, options, [pollInLoops, asCell(cell, modules)]);
}

/** The script is one line longer, at its start, than its source map says. */
export function transformModule({ path, text }: Module, modules: Module[], sourceMap = false) {
  const output = transpile(text, { module: ts.ModuleKind.CommonJS, sourceMap }, [pollInLoops]);
  const indexes = ts.preProcessFile(text).importedFiles
    .map(({ fileName }) => [fileName, findModule(modules, path, fileName)]);
  const table = JSON.stringify(Object.fromEntries(indexes));
  const scope = `const {exports} = ${SCOPE}, require = (path) => ${SCOPE}.modules[${table}[path]];`;
  const opening = `"use strict"; $idacode.addModule(async (${SCOPE}) => { ${scope} {`;
  return { ...output, outputText: `${opening}\n${output.outputText}\n}})` };
}
