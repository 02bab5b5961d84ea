import { homeDirectory, VERSION } from "../runtime/mod.ts";
import { command } from "./command.ts";
import { CELL_FLAGS, handleOptions } from "./flags.ts";
import { openAnalyzed } from "./open_handle.ts";
import { entriesOf, type LineSource, pipedLines } from "./repl_input.ts";
import { ReplSession } from "./repl_session.ts";
import { ReplTerminal } from "./repl_terminal.ts";

/** Room for the longest function, but not for a list that would scroll for minutes. */
const TERMINAL_OUTPUT = 100_000;

export default command({
  usage: "FILE",
  about: "Runs TypeScript against a binary cell by cell. Variables last, Tab completes and\n" +
    ".help lists the rest. With piped input it exits 1 if any cell failed.",
  example: "idacode repl /bin/ls --allow-write",
  flags: CELL_FLAGS,
  positionals: [1, 1],
  async run(values, [file]) {
    const isTerminal = Deno.stdin.isTerminal() && Deno.stdout.isTerminal();
    const { maxOutput = isTerminal ? TERMINAL_OUTPUT : Infinity } = handleOptions(values, "repl");
    await using handle = await openAnalyzed(file, values, "repl");
    const session = new ReplSession(handle, { maxOutput, verbose: values.verbose });
    await handle.withSandbox((sandbox) => void sandbox.warm());
    if (isTerminal) {
      console.log(`idacode ${VERSION} on ${handle.engine}. Try db.metadata(), Tab, or .help.`);
    }
    using lines: LineSource = isTerminal
      ? new ReplTerminal(session, homeDirectory(values.home))
      : pipedLines();
    let hasFailed = false;
    for await (const { text, signal } of entriesOf(lines, session)) {
      lines.remember?.(text);
      if (!await session.enter(text, signal)) hasFailed = true;
      if (session.hasEnded) break;
    }
    return hasFailed && !isTerminal ? 1 : 0;
  },
});
