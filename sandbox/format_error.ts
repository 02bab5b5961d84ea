import type { ErrorData } from "../api-types/mod.ts";
import { escapeControls } from "./context/escape_controls.ts";

const BEFORE = 60;
const AFTER = 60;

/** An error for a reader: its code, place and message, and then the cell's line with a caret. */
export function formatError({ code, message, line, column = 1 }: ErrorData, cell = ""): string {
  const place = line === undefined ? "" : ` at ${line}:${column}`;
  const heading = `Error (${code})${place}: ${escapeControls(message)}`;
  const text = line && cell.replace(/^\ufeff/, "").split(/\r\n?|\n/)[line - 1];
  if (!text) return heading;
  const at = column - 1;
  const shown = (part: string) => escapeControls(part).replaceAll("\t", " ");
  const before = shown(at > BEFORE ? `…${text.slice(at - BEFORE, at)}` : text.slice(0, at))
    .trimStart();
  const after = shown(text.length > at + AFTER ? `${text.slice(at, at + AFTER)}…` : text.slice(at));
  return `${heading}\n  ${before}${after}\n  ${" ".repeat(before.length)}^`;
}
