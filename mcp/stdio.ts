import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { once } from "node:events";
import process from "node:process";
import { type DatabaseManager, formatError, toErrorData } from "../runtime/mod.ts";
import { createMcpServer, type ServerOptions } from "./server.ts";

/** Serves both protocol generations on standard input and output, until the input ends. */
export async function serveOverStdio(
  manager: DatabaseManager,
  options: ServerOptions = {},
): Promise<void> {
  const transport = new StdioServerTransport();
  const serving = serveStdio(() => createMcpServer(manager, options), { transport });
  // A client may start a throw-away copy to probe the version, which must not start an analysis.
  const receive = transport.onmessage;
  let preloading: Promise<void> | undefined;
  transport.onmessage = (message) => {
    receive?.(message);
    if (!("method" in message) || !/^(tools|resources)\//.test(message.method)) return;
    preloading ??= manager.preload().catch((error) => {
      console.error(formatError(toErrorData(error)));
    });
  };
  await Promise.race([once(process.stdin, "end"), once(process.stdin, "close")]);
  await serving.close();
}
