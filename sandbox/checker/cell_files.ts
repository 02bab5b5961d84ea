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

/** TypeScript skips what a top-level `return` returns, but checks what a `throw` throws. */
function withReturnsChecked({ text, file }: ParsedCell): string {
  const offsets = new Set<number>();
  walk(file, (node) => {
    if (ts.isReturnStatement(node) && node.expression) offsets.add(node.getStart());
    return !ts.isFunctionLike(node);
  });
  return text.replace(/return/g, (word, offset) => offsets.has(offset) ? "throw " : word);
}

function carry({ name, kind, cell }: Earlier["names"][number]): string {
  if (cell === undefined) return `declare let ${name}: any; type ${name}<A=0, B=0, C=0> = any;`;
  if (kind === "fixed") return `import { ${name} } from "cell:${cell}";`;
  return `declare let ${name}: typeof import("cell:${cell}").${name};`;
}

/** The cell as a module that imports what it takes from earlier cells and exports its own names. */
export function cellFiles(cell: ParsedCell, modules: Module[], earlier: Earlier): CellFiles {
  const declared = declarationsOf(cell);
  const own = new Set(declared.map(({ name }) => name));
  const prelude = `${earlier.names.filter(({ name }) => !own.has(name)).map(carry).join("")}\n`;
  const exported = new Set(declared.filter((one) => !one.isExported).map(({ name }) => name));
  const texts = new Map(fixedFiles);
  for (const [id, text] of Object.entries(earlier.declarations)) {
    texts.set(`/cell-${id}.d.ts`, text);
  }
  modules.forEach(({ text }, index) => texts.set(moduleFile(index), text));
  texts.set(CELL, `${prelude}${withReturnsChecked(cell)}\n;export { ${[...exported]} };`);

  const resolve: CellFiles["resolve"] = (specifiers, importer) =>
    specifiers.map(({ text }) => {
      const from = modules.find((_, index) => moduleFile(index) === importer)?.path ?? "";
      const [resolvedFileName, extension] = text.startsWith("cell:")
        ? [`/cell-${text.slice(5)}.d.ts`, ts.Extension.Dts]
        : [moduleFile(findModule(modules, from, text)), ts.Extension.Ts];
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
