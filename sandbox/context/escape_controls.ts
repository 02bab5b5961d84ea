// C0 and C1 controls but tab and line feed, then the marks that reorder, break or hide text.
const CONTROLS =
  // deno-lint-ignore no-control-regex
  /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/** Spells out what would act on a terminal or mislead its reader. Tabs and line feeds stay. */
export function escapeControls(text: string): string {
  return text.replace(CONTROLS, (control) => {
    if (control === "\r") return "\\r";
    const digits = control.codePointAt(0)!.toString(16);
    if (digits.length <= 2) return `\\x${digits.padStart(2, "0")}`;
    return digits.length <= 4 ? `\\u${digits.padStart(4, "0")}` : `\\u{${digits}}`;
  });
}
