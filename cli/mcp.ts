import { serveOverStdio } from "../mcp/mod.ts";
import { DatabaseManager } from "../runtime/mod.ts";
import { command } from "./command.ts";
import { CELL_FLAGS, handleOptions, numberOf } from "./flags.ts";

export default command({
  usage: "[FILE…]",
  about:
    "Serves an agent over MCP on standard input and output. The files are opened as soon as\n" +
    "the client asks for the tools, and the load flags apply to them alone.",
  example: "claude mcp add idacode -- idacode mcp --allow-write",
  flags: {
    ...CELL_FLAGS,
    "reply-within": { value: "S", about: "When a cell that still runs replies `running` (50)" },
  },
  positionals: [0, Infinity],
  async run(values, files) {
    const replySeconds = numberOf("--reply-within", values["reply-within"]);
    await using manager = new DatabaseManager({ ...handleOptions(values, "mcp"), files });
    await serveOverStdio(manager, { replySeconds });
  },
});
