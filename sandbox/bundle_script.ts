import { statSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { IdacodeError } from "../api-types/mod.ts";
import { joinSource, requireCellSize } from "./cell_source.ts";
import type { Module } from "./checker/questions.ts";

/** It may also match in a comment; the checker, which parses, reports what is really missing. */
const RELATIVE_IMPORT = /\b(?:from|import)\s*(["'])(\.\.?\/.*?)\1/g;

async function readScript(path: string): Promise<string> {
  try {
    // A character is at most three bytes.
    requireCellSize((await Deno.stat(path)).size / 3, `The script ${path}`);
    return new TextDecoder().decode(await Deno.readFile(path));
  } catch (error) {
    if (error instanceof IdacodeError) throw error;
    if (error instanceof Deno.errors.NotFound) {
      throw new IdacodeError("not_found", `There is no script ${path}. Check the path.`);
    }
    const reason = error instanceof Error ? error.message.replace(/ \(os error.*/, "") : error;
    throw new IdacodeError("invalid_argument", `Cannot read the script ${path}: ${reason}.`);
  }
}

/**
 * A script file, with the files that it imports by relative paths, as the text of one cell. Types
 * and line numbers are kept, so every file is checked and errors name their own lines.
 * Throws `not_found`, `invalid_argument` or `too_large`.
 */
export async function bundleScript(path: string): Promise<string> {
  const modules: Module[] = [];
  const seen = new Set<string>();
  async function addImports(text: string, importer: string): Promise<void> {
    for (const [, , specifier] of text.matchAll(RELATIVE_IMPORT)) {
      const name = posix.join(posix.dirname(importer), specifier);
      const file = [name, `${name}.ts`].map((one) => join(dirname(path), one)).find((one) =>
        /\.(m?[jt]s|json)$/.test(one) && statSync(one, { throwIfNoEntry: false })?.isFile()
      );
      if (!file || seen.has(name)) continue;
      seen.add(name);
      const content = await readScript(file);
      if (file.endsWith(".json")) {
        // Parsed and not pasted, so that a data file never runs as code.
        modules.push({
          path: name,
          text: `export default JSON.parse(${JSON.stringify(content)});`,
        });
      } else {
        await addImports(content, name);
        modules.push({ path: name, text: content });
      }
    }
  }
  const text = await readScript(path);
  await addImports(text, "");
  const bundle = joinSource({ text, modules });
  requireCellSize(bundle.length, `The script ${path}`);
  return bundle;
}
