const CODES = { bold: 1, dim: 2, string: 32, number: 33, keyword: 35, address: 36 };

export type Paint = (style: keyof typeof CODES, text: string) => string;

export const plain: Paint = (_style, text) => text;
export const painted: Paint = (style, text) => `\x1b[${CODES[style]}m${text}\x1b[0m`;

/** Exactly the sequences that `painted` writes. None of them can hide text or move the cursor. */
// deno-lint-ignore no-control-regex
export const COLOR = /(\x1b\[(?:[012]|3[2356])m)/g;

export function visibleLength(text: string): number {
  return text.includes("\x1b") ? text.replace(COLOR, "").length : text.length;
}

const C_TOKEN =
  /(\/\/.*|\/\*.*?\*\/)|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+')|\b(\d\w*)|\b(?:if|else|for|while|do|switch|case|default|break|continue|return|goto|sizeof|struct|union|enum|typedef|extern|const|void|char|short|int|long|float|double|bool|signed|unsigned)\b/g;

/** Colours text that ends as a C function does, and leaves any other alone. */
export function highlightPseudocode(text: string, paint: Paint): string {
  if (paint === plain || !text.includes(";") || !text.trimEnd().endsWith("\n}")) return text;
  return text.replace(
    C_TOKEN,
    (token, comment, string, number) =>
      paint(comment ? "dim" : string ? "string" : number ? "number" : "keyword", token),
  );
}
