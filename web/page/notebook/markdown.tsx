import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChild, h } from "preact";
import { hrefOf } from "../route.ts";
import { Text } from "../text.tsx";
import { Code } from "../values/code.tsx";
import type { Language } from "../values/highlight.tsx";
import { placeOf } from "../values/links.tsx";

// Only its parser is used: its tokens become elements, and no HTML is ever made or read.
const parser = new MarkdownIt({ html: false });
const LANGUAGES = new Map<string, Language>([
  ["c", "c"],
  ["cpp", "c"],
  ["asm", "assembly"],
  ["ts", "typescript"],
  ["typescript", "typescript"],
]);

function link(href: string, children: ComponentChild): ComponentChild {
  if (href.startsWith("#")) return <a href={hrefOf(href.slice(1))}>{children}</a>;
  if (!/^https?:\/\//i.test(href)) return children;
  return <a href={href} title={href} target="_blank" rel="noopener noreferrer">{children}</a>;
}

function leaf(token: Token): ComponentChild {
  const { type, content, info } = token;
  const text = <Text of={content} />;
  switch (type) {
    case "inline":
      return elements(token.children ?? []);
    case "code_inline": {
      const at = placeOf(content);
      return <code>{at ? <a class="place" href={hrefOf(at)}>{text}</a> : text}</code>;
    }
    case "fence":
    case "code_block":
      return <Code text={content} language={LANGUAGES.get(info.trim())} />;
    case "image":
      // Loading it would tell its server that this notebook has been opened.
      return link(String(token.attrGet("src")), <>[image: {text}]</>);
    case "softbreak":
      return "\n";
    case "hardbreak":
    case "hr":
      return h(token.tag, null);
    default:
      return text;
  }
}

function elements(tokens: Token[]): ComponentChild[] {
  const open: { token?: Token; children: ComponentChild[] }[] = [{ children: [] }];
  const add = (child: ComponentChild) => open[open.length - 1].children.push(child);
  for (const next of tokens) {
    if (next.nesting === 1) open.push({ token: next, children: [] });
    else if (next.nesting === 0) add(leaf(next));
    else {
      const { token = next, children = [] } = open.pop() ?? {};
      if (token.tag === "a") add(link(String(token.attrGet("href")), children));
      else add(token.hidden ? children : h(token.tag, { start: token.attrGet("start") }, children));
    }
  }
  return open[0].children;
}

export function Markdown({ source }: { source: string }) {
  return <div class="markdown">{elements(parser.parse(source, {}))}</div>;
}
