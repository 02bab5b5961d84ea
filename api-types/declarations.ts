import text from "./db.d.ts" with { type: "text" };

/** The text of `db.d.ts`: every global of a cell. */
export function declarations(): string {
  return text;
}
