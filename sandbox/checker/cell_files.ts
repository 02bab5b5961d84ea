// The files of one check. They are all that TypeScript can see: with a host that reads the disk,
// `typeof import("/some/file")` would print that file in an error.
import { Project, ts } from "ts-morph";
import { type Declaration, declarationsOf, type ParsedCell, walk } from "./parse_cell.ts";
import type { Earlier, Module } from "./questions.ts";
import { findModule } from "./transform.ts";

export const CELL = "/cell.ts";
export const API = "/db.d.ts";
export const LIBRARY = "/lib.d.ts";

export const OPTIONS: ts.CompilerOptions = {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.ESNext,
  moduleDetection: ts.ModuleDetectionKind.Force,
  strict: true,
  strictNullChecks: false,
  useUnknownInCatchVariables: false,
  allowUnreachableCode: true,
  allowImportingTsExtensions: true,
  declaration: true,
  emitDeclarationOnly: true,
  removeComments: true,
  skipLibCheck: true,
  noLib: true,
  noResolve: true,
  types: [],
};

/** The files that every check shares. */
export const fixedFiles = new Map<string, string>();

export function loadFixedFiles(api: string): void {
  const host = new Project({ useInMemoryFileSystem: true }).getModuleResolutionHost();
  const seen = new Set<string>();
  let library = "";
  function add(name: string): void {
    if (seen.has(name)) return;
    seen.add(name);
    const text = host.readFile(`/node_modules/typescript/lib/lib.${name}.d.ts`) ?? "";
    for (const [, older] of text.matchAll(/<reference lib="(.*?)"/g)) add(older);
    // One file is quicker to check against than ninety, but a module would make it all a module.
    if (/^export ?\{\}/m.test(text)) fixedFiles.set(`/lib.${name}.d.ts`, text);
    else library += `${text.replace(/^\/\/\/.*/gm, "")}\n`;
  }
  add("esnext");
  fixedFiles.set(LIBRARY, library).set(API, api);
}

export interface CellFiles {
  texts: Map<string, string>;
  declared: Declaration[];
  /** Where the cell's own text starts in `CELL`. */
  start: number;
  resolve(specifiers: readonly ts.StringLiteralLike[], importer: string): Resolved[];
}

type Resolved = ts.ResolvedModuleWithFailedLookupLocations;

export const moduleFile = (index: number) => `/module-${index}.ts`;

/** Letters that no program uses, to make a name of the same length as another. */
const RARE_LETTERS = 0x1401;

/**
 * The text to check, with every offset where it was. In `const rows = rows.filter(…)` the second
 * `rows` is an earlier cell's, and is given an alias so that the type carries on.
 */
function textToCheck({ text, file }: ParsedCell, declared: Declaration[], earlier: Earlier) {
  const aliases = new Map<string, string>();
  const replace = (node: ts.Node, word: string) =>
    text = text.slice(0, node.getStart()) + word + text.slice(node.getStart() + word.length);
  walk(file, (node) => {
    // TypeScript skips what a top-level `return` returns, but checks what a `throw` throws.
    if (ts.isReturnStatement(node) && node.expression) replace(node, "throw ");
    return !ts.isFunctionLike(node);
  });
  for (const { name, node: { parent } } of declared) {
    if (!ts.isVariableDeclaration(parent) || !earlier.names.some((one) => one.name === name)) {
      continue;
    }
    const alias = String.fromCharCode(RARE_LETTERS + aliases.size) + name.slice(1);
    walk(parent, (node) => {
      const isRead = ts.isIdentifier(node) && Reflect.get(node.parent, "name") !== node;
      if (isRead && node.text === name) {
        replace(node, alias);
        aliases.set(name, alias);
      }
      return !ts.isFunctionLike(node);
    });
  }
  return { text, aliases };
}

function carry({ name, kind, cell }: Earlier["names"][number], alias = name): string {
  if (cell === undefined) return `declare let ${alias}: any; type ${alias}<A=0, B=0, C=0> = any;`;
  if (kind === "fixed") return `import { ${name} as ${alias} } from "./cell-${cell}";`;
  return `declare let ${alias}: typeof import("./cell-${cell}").${name};`;
}

/** The cell as a module that imports what it takes from earlier cells and exports its own names. */
export function cellFiles(cell: ParsedCell, modules: Module[], earlier: Earlier): CellFiles {
  const declared = declarationsOf(cell);
  const own = new Set(declared.map(({ name }) => name));
  const { text, aliases } = textToCheck(cell, declared, earlier);
  const carried = earlier.names.filter(({ name }) => !own.has(name) || aliases.has(name));
  const prelude = `${carried.map((one) => carry(one, aliases.get(one.name))).join("")}\n`;
  const exported = new Set(declared.filter((one) => !one.isExported).map(({ name }) => name));
  const texts = new Map(fixedFiles);
  for (const [id, text] of Object.entries(earlier.declarations)) {
    texts.set(`/cell-${id}.d.ts`, text);
  }
  modules.forEach(({ text }, index) => texts.set(moduleFile(index), text));
  texts.set(CELL, `${prelude}${text}\n;export { ${[...exported]} };`);

  const resolve: CellFiles["resolve"] = (specifiers, importer) =>
    specifiers.map(({ text }) => {
      const from = modules.find((_, index) => moduleFile(index) === importer)?.path ?? "";
      const module = findModule(modules, from, text);
      const [resolvedFileName, extension] = module < 0
        ? [`${text.slice(1)}.d.ts`, ts.Extension.Dts]
        : [moduleFile(module), ts.Extension.Ts];
      return {
        resolvedModule: texts.has(resolvedFileName) ? { resolvedFileName, extension } : undefined,
      };
    });
  return { texts, declared, start: prelude.length, resolve };
}

const parsedOnce = new Map<string, ts.SourceFile>();

export function createProgram({ texts, resolve }: CellFiles): ts.Program {
  const read = (name: string) =>
    ts.createSourceFile(name, texts.get(name) ?? "", {
      languageVersion: ts.ScriptTarget.ESNext,
      jsDocParsingMode: ts.JSDocParsingMode.ParseNone,
    });
  return ts.createProgram([...texts.keys()], OPTIONS, {
    getSourceFile: (name) =>
      fixedFiles.has(name) ? parsedOnce.getOrInsertComputed(name, read) : read(name),
    resolveModuleNameLiterals: resolve,
    fileExists: (name) => texts.has(name),
    readFile: (name) => texts.get(name),
    writeFile() {},
    getDefaultLibFileName: () => LIBRARY,
    getCurrentDirectory: () => "/",
    getCanonicalFileName: (name) => name,
    useCaseSensitiveFileNames: () => true,
    getNewLine: () => "\n",
  });
}
