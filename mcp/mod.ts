export { createMcpServer, type ServerOptions } from "./server.ts";
export { serveOverStdio } from "./stdio.ts";
