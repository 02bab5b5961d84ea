import { IdacodeError } from "../api-types/mod.ts";
import type { Module, Place, Source } from "./checker/questions.ts";
import { LONGEST_CELL } from "./limits.ts";

const MODULE_HEADER = /\n\/\/# idacode-module ("(?:[^"\\\n]|\\["\\])*")\r?\n/;
const FENCED = /^(\s*(`{3,}|~{3,})[\w ]*\r?\n)([^]*?)(\2\s*)$/;

const EXCERPT = 40;

const blank = (text: string) => text.replace(/[^\r\n]/g, " ");

/** Blanks what surrounds the code, so that every line and column stays where its author sees it. */
function codeOnly(text: string): string {
  return text
    .replace(FENCED, (_, open, _fence, code, close) => blank(open) + code + blank(close))
    .replace(/^\ufeff?#!.*/, blank);
}

/** Throws `too_large` for a text over the limit. */
export function requireCellSize(size: number, what: string): void {
  if (size <= LONGEST_CELL) return;
  throw new IdacodeError(
    "too_large",
    `${what} is over the limit of ${LONGEST_CELL} characters. Split it into several cells.`,
  );
}

/** A script and the files that it imports as one text, whose first lines are the script's own. */
export function joinSource({ text, modules }: Source): string {
  const parts = modules.map(({ path, text }) =>
    `\n//# idacode-module ${JSON.stringify(path)}\n${text}`
  );
  return text + parts.join("");
}

/** Reads a cell as it was typed or bundled. Throws `too_large`. */
export function splitSource(code: string): Source {
  requireCellSize(code.length, "The cell");
  const [text, ...rest] = code.split(MODULE_HEADER);
  const modules: Module[] = [];
  for (let index = 0; index < rest.length; index += 2) {
    const path = rest[index].slice(1, -1).replace(/\\(.)/g, "$1");
    modules.push({ path, text: codeOnly(rest[index + 1]) });
  }
  return { text: codeOnly(text), modules };
}

/** Counted from 1. */
export function lineAndColumn(source: Source, { module, offset }: Place) {
  const { text } = module === undefined ? source : source.modules[module];
  const lines = text.slice(0, offset).replace(/^\ufeff/, "").split(/\r\n?|\n/);
  return { line: lines.length, column: lines.at(-1)!.length + 1 };
}

/** As much of the line around a place as a message has room for. */
export function excerpt(source: Source, place: Place): string {
  const { text } = place.module === undefined ? source : source.modules[place.module];
  const before = text.slice(0, place.offset).split(/[\r\n]/).at(-1)!.trimStart();
  const after = text.slice(place.offset).split(/[\r\n]/, 1)[0].trimEnd();
  return (before.length > EXCERPT ? `…${before.slice(-EXCERPT)}` : before) +
    (after.length > EXCERPT ? `${after.slice(0, EXCERPT)}…` : after);
}
