import { highlightPseudocode, type Paint, visibleLength } from "./colors.ts";
import { escapeControls } from "./escape_controls.ts";
import { MAX_DEPTH, opaqueText, partsOf, type Printing, printInline } from "./print_inline.ts";
import { isPassage, suitsTable, tableLines } from "./print_table.ts";

const WIDTH = 100;
/** Room for a line of `WIDTH` with its colours. */
const PAINTED_WIDTH = WIDTH * 5;

export interface Printed {
  /** Longer than the room given if, and only if, there may be more. */
  text: string;
  /** How large the whole value is, such as "4000 rows". */
  size?: string;
}

function textLines(text: string, room: number, paint: Paint): string {
  const shown = text.slice(0, 2 * room + 2).replaceAll("\r\n", "\n").slice(0, room + 1);
  return highlightPseudocode(escapeControls(shown), paint);
}

/** A value on one line if it fits, else a part per line. Every line but the first is indented. */
function printBlock(value: unknown, indent: string, room: number, printing: Printing): string {
  const inner = `${indent}  `;
  if (isPassage(value)) {
    return `|\n${textLines(value, room, printing.paint)}`.replaceAll("\n", `\n${inner}`);
  }
  if (
    typeof value !== "object" || value === null || value instanceof Uint8Array ||
    opaqueText(value) !== undefined || printing.parents.includes(value) ||
    printing.parents.length >= MAX_DEPTH
  ) return printInline(value, room, printing);
  const line = printInline(value, PAINTED_WIDTH, printing);
  if (line.length <= PAINTED_WIDTH && visibleLength(line) <= WIDTH) return line;

  const { open, close, entries } = partsOf(value, room, printing);
  let text = open;
  printing.parents.push(value);
  if (Array.isArray(value) && suitsTable(value)) {
    text += ["", ...tableLines(value, room, printing)].join(`\n${inner}`);
  } else {
    let column = Infinity;
    let separator = "";
    for (const [key, item] of entries) {
      if (text.length > room) break;
      const part = key + printBlock(item, inner, room - text.length, printing);
      // Numbers and short strings fill their lines; anything with parts has a line to itself.
      const fills = key === "" && (typeof item !== "object" || item === null);
      const width = fills ? visibleLength(part) + 2 : Infinity;
      const fits = column + width <= WIDTH;
      text += separator + (fits ? " " : `\n${inner}`) + part;
      column = (fits ? column : inner.length) + width;
      separator = typeof item === "string" && part.includes("\n") ? "" : ",";
    }
  }
  printing.parents.pop();
  return `${text}\n${indent}${close}`;
}

/** A value as a reply shows it. The work done is bounded by `room`, not by the value's size. */
export function printValue(value: unknown, room: number, paint: Paint): Printed {
  const printing = { paint, parents: [] };
  if (typeof value === "string") {
    return { text: textLines(value, room, paint), size: `${value.length} characters` };
  }
  if (typeof value !== "object" && typeof value !== "function" || value === null) {
    return { text: printInline(value, room, printing) };
  }
  const opaque = opaqueText(value);
  if (opaque !== undefined) return { text: escapeControls(opaque) };
  if (Array.isArray(value) && suitsTable(value)) {
    return { text: tableLines(value, room, printing).join("\n"), size: `${value.length} rows` };
  }
  const { count } = partsOf(value, room, printing);
  const isCollection = Symbol.iterator in value;
  const unit = value instanceof Uint8Array ? "bytes" : isCollection ? "items" : "fields";
  return { text: printBlock(value, "", room, printing), size: `${count} ${unit}` };
}
