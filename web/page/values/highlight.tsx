import { typescriptLanguage } from "@codemirror/lang-javascript";
import { parser as cParser } from "@lezer/cpp";
import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import { Text } from "../text.tsx";
import { Link, placeOf } from "./links.tsx";

export type Language = "c" | "assembly" | "typescript" | "plain";
export type Token = [text: string, style: string];

export const HIGHLIGHTER = tagHighlighter([
  { tag: [tags.keyword, tags.bool, tags.null], class: "keyword" },
  { tag: [tags.string, tags.character, tags.regexp, tags.escape], class: "string" },
  { tag: tags.number, class: "number" },
  { tag: tags.comment, class: "comment" },
  { tag: [tags.typeName, tags.className], class: "type" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], class: "callee" },
  { tag: tags.heading, class: "keyword" },
]);

const ASSEMBLY =
  /(;.*)|("(?:\\.|[^"\\])*")|(^[a-z.][\w.]*(?= |$))|(\b(?:0x[0-9a-f]+|\d+)\b)|[\w$?@.]+|[^]/gi;
const WORDS = /([\w$@?]+(?:(?:\.|::)[\w$@?]+)*)/;

export function guessLanguage(text: string): Language {
  const start = text.slice(0, 4000);
  if (/[;{]$/m.test(start) && /\{( *\/[/*].*)?$/m.test(start)) return "c";
  return /^0x[0-9a-f]+ {2}[a-z.]/m.test(start) ? "assembly" : "plain";
}

function assemblyTokens(line: string): Token[] {
  return [...line.matchAll(ASSEMBLY)].map(([text, ...groups]) => {
    return [text, ["comment", "string", "keyword", "number"][groups.findIndex(Boolean)] ?? ""];
  });
}

/** The tokens of each line. */
export function highlight(lines: string[], language: Language): Token[][] {
  if (language === "plain") return lines.map((line) => [[line, ""]]);
  if (language === "assembly") return lines.map(assemblyTokens);
  const text = lines.join("\n");
  const tree = (language === "c" ? cParser : typescriptLanguage.parser).parse(text);
  const tokens: Token[][] = [[]];
  const add = (...token: Token) => tokens[tokens.length - 1].push(token);
  highlightCode(text, tree, HIGHLIGHTER, add, () => tokens.push([]));
  return tokens;
}

/** With each word that is a name or an address as a link. */
export function Tokens({ of }: { of: Token[] }) {
  const spans = of.map(([text, style], index) => {
    const parts: (string | { word: string; at: string })[] = [""];
    for (const word of /string|keyword/.test(style) ? [text] : text.split(WORDS)) {
      const at = style !== "keyword" && placeOf(word);
      if (at) parts.push({ word, at }, "");
      else parts[parts.length - 1] += word;
    }
    const content = parts.map((part, key) =>
      typeof part === "string" ? <Text key={key} of={part} /> : (
        <Link key={key} at={part.at}>
          <Text of={part.word} />
        </Link>
      )
    );
    return style ? <span key={index} class={style}>{content}</span> : content;
  });
  return <>{spans}</>;
}
