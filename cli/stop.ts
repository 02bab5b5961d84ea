import { escapeControls, stopDatabases } from "../runtime/mod.ts";
import { command } from "./command.ts";
import { HOME_FLAG } from "./flags.ts";

export default command({
  usage: "[FILE]",
  about:
    "Saves a file's databases, or all, and ends their workers. Running cells are rolled back.\n" +
    "A client that is still there starts a new worker with its next cell.",
  example: "idacode stop /bin/ls",
  flags: {
    force: { about: "Do not wait or save, and end a headless IDA too. Committed edits are safe" },
    ...HOME_FLAG,
  },
  positionals: [0, 1],
  async run(values, [file]) {
    const stopped = await stopDatabases(file, values);
    const lines = stopped.map((path) => `Stopped ${escapeControls(JSON.stringify(path))}.`);
    console.log("%s", lines.join("\n") || "No worker was running.");
  },
});
