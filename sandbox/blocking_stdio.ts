// Lines over a child's standard streams. Both calls block, which is what makes `db` synchronous.
import { Buffer } from "node:buffer";

const buffer = Buffer.alloc(1 << 18);
let unread = buffer.subarray(0, 0);

/** The next line that is not empty. Ends the process once the host has gone. */
export function readLine(): string {
  let parts: Buffer[] = [];
  while (true) {
    const end = unread.indexOf(10);
    if (end < 0) {
      parts.push(Buffer.from(unread));
      unread = buffer.subarray(0, Deno.stdin.readSync(buffer) ?? Deno.exit());
      continue;
    }
    const line = Buffer.concat([...parts, unread.subarray(0, end)]).toString();
    unread = unread.subarray(end + 1);
    if (line !== "") return line;
    parts = [];
  }
}

export function writeLine(line: string): void {
  let bytes = Buffer.from(`\n${line}\n`);
  try {
    while (bytes.length > 0) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) Deno.exit();
    throw error;
  }
}
