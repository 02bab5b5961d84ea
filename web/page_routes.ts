// What a person's token reaches. That token is made here, and no flag or variable can fix it, so
// that it is never one that an agent was given.
import { Hono } from "hono";
import { bundlePage } from "./bundle_page.ts";
import { carriesToken, newToken, requireToken } from "./guards.ts";
import type { PageCall } from "./page_call.ts";
import { limitBody, readBody } from "./replies.ts";

/** As large as a notebook that can be read. */
const BODY_MEGABYTES = 256;

function contentPolicy(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    // CodeMirror adds a style element.
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With no policy allowed, the browser itself refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; ");
}

function shell(page: string, nonce: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>idacode</title>
<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/page.css">
<script type="module" src="/page.js" nonce="${nonce}"></script>
<body data-page="${page}">
`;
}

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">
<rect width="16" height="16" rx="3" fill="#2757c9"/>
<path d="M4 5l3 3-3 3M8.5 11h4" fill="none" stroke="#fff" stroke-width="1.6"/></svg>`;

export interface Pages {
  routes: Hono;
  /** For the link that is printed. */
  token: string;
  /** Stands for the token once: a browser's command line can be read by other users. */
  ticket: string;
}

/** The page `first` at `/`, the dashboard at `/dashboard`, and each call at `/api/NAME`. */
export async function pageRoutes(
  first: "notebook" | "dashboard",
  calls: Record<string, PageCall>,
  files: string[] = [],
): Promise<Pages> {
  const [token, ticket] = [newToken(), newToken()];
  let ticketUsed = false;
  // A page outlives its server, and must not carry on with the next one on other files.
  const subject = JSON.stringify([first, ...files]);
  const { script, style } = await bundlePage();
  const routes = new Hono();
  for (const [path, page] of [["/", first], ["/dashboard", "dashboard"]]) {
    routes.get(path, (context) => {
      const nonce = newToken();
      context.header("Content-Security-Policy", contentPolicy(nonce));
      context.header("Cross-Origin-Opener-Policy", "same-origin");
      return context.html(shell(page, nonce));
    });
  }
  const assets = [
    ["/page.js", "text/javascript", script],
    ["/page.css", "text/css", style],
    ["/icon.svg", "image/svg+xml", ICON],
  ];
  for (const [path, type, text] of assets) {
    routes.get(path, ({ body }) => body(text, 200, { "Content-Type": `${type}; charset=utf-8` }));
  }

  const guard = requireToken(token, "Open the whole link that idacode printed.");
  routes.post("/api/login", (context, next) => {
    if (ticketUsed || !carriesToken(context, ticket)) return guard(context, next);
    ticketUsed = true;
    return next();
  }, (context) => context.json({ ok: true, result: { token, subject } }));
  routes.use("/api/*", guard, limitBody(BODY_MEGABYTES));
  for (const [name, { input, run }] of Object.entries(calls)) {
    routes.post(`/api/${name}`, async (context) => {
      const result = await run(await readBody(context, input), context.req.raw.signal);
      return context.json({ ok: true, result: result ?? null });
    });
  }
  return { routes, token, ticket };
}
