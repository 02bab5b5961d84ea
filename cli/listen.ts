// What the three subcommands that serve HTTP share.
import { escapeControls } from "../runtime/mod.ts";
import { type Pages, type Server, type ServerOptions, startServer } from "../web/mod.ts";
import { type Flags, UsageError, type Values } from "./command.ts";

export const LISTEN_FLAGS = {
  port: { value: "N", about: "Listen on this port, or with 0 on any free one" },
  host: { value: "ADDRESS", about: "Listen there instead of on loopback; nothing is encrypted" },
} as const satisfies Flags;

export const PAGE_FLAGS = {
  open: { about: "Open the page in the default browser" },
  ...LISTEN_FLAGS,
} as const satisfies Flags;

export function listenOptions({ port, host }: Values<typeof LISTEN_FLAGS>) {
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) < 65536)) {
    throw new UsageError(`--port takes a number from 0 to 65535, not ${JSON.stringify(port)}.`);
  }
  // An empty one would mean every address.
  if (host?.trim() === "") throw new UsageError("--host takes an address, such as 127.0.0.1.");
  return { port: port === undefined ? port : Number(port), host: host?.replace(/^\[|\]$/g, "") };
}

/** Prints the lines, and returns at the first Ctrl-C or request to end. A second one is fatal. */
export async function serveUntilInterrupted(server: Server, lines: string[]): Promise<void> {
  const signals: Deno.Signal[] = ["SIGINT", Deno.build.os === "windows" ? "SIGBREAK" : "SIGTERM"];
  const { promise: interrupted, resolve } = Promise.withResolvers<void>();
  const interrupt = () => resolve();
  for (const signal of signals) Deno.addSignalListener(signal, interrupt);
  if (server.exposed) {
    console.error(
      "Warning: with --host other machines can reach this server, and its token and your samples' " +
        "text cross the network unencrypted. Prefer an SSH tunnel.",
    );
  }
  console.log("%s", escapeControls(lines.join("\n")));
  await interrupted;
  for (const signal of signals) Deno.removeSignalListener(signal, interrupt);
}

/** The token follows `#`, which a browser sends to no server. */
export async function servePages(
  { routes, token, ticket }: Pages,
  options: ServerOptions & { open?: boolean },
  title: string,
): Promise<void> {
  await using server = await startServer(routes, options);
  if (options.open) {
    const { default: open } = await import("open");
    await open(`${server.url}/#token=${ticket}`)
      .catch(() => console.error("No browser could be started. Open the link yourself."));
  }
  const link = `${server.url}/#token=${token}`;
  await serveUntilInterrupted(server, [title, `  ${link}`, "Ctrl-C stops it."]);
}
