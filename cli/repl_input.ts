import { isCommand, type ReplSession } from "./repl_session.ts";

export interface Line {
  text: string;
  /** The next line belongs with it, whether or not the cell could end here. */
  hasSequel: boolean;
  /** Aborts on Ctrl-C, until the next line is asked for. */
  signal?: AbortSignal;
}

export interface LineSource extends Disposable {
  /** The line after `cell`, which is what has been read of this cell so far. */
  read(cell: string[]): Promise<Line | "interrupted" | "ended">;
  /** Hears of each whole entry before it is done. */
  remember?(entry: string): void;
}

/** A line that can only go on from the one before. */
const CONTINUES = /^\s*(\??\.[\p{ID_Start}_$]|(else|catch|finally)\b|&&|\|\||\?\?|[?:] )/u;

/** Looks ahead only at what has arrived, since a program may wait for each line's answer. */
export function pipedLines(): LineSource {
  const reader = Deno.stdin.readable.pipeThrough(new TextDecoderStream()).getReader();
  let lines: string[] = [];
  let partial = "";
  return {
    async read() {
      while (lines.length === 0) {
        const { value, done } = await reader.read();
        if (done && partial === "") return "ended";
        lines = (partial + (value ?? "\n")).split(/\r?\n/);
        partial = lines.pop() ?? "";
      }
      const text = lines.shift() ?? "";
      const next = lines.at(0) ?? partial;
      return { text, hasSequel: CONTINUES.test(next) && !isCommand(next) };
    },
    [Symbol.dispose]: () => reader.releaseLock(),
  };
}

/** Joins lines into entries: a whole cell, a dot command or a question. */
export async function* entriesOf(
  source: LineSource,
  session: ReplSession,
): AsyncGenerator<Pick<Line, "text" | "signal">> {
  let cell: string[] = [];
  while (true) {
    const line = await source.read(cell);
    if (line === "ended") break;
    if (line === "interrupted") {
      cell = [];
    } else if (cell.length === 0 && isCommand(line.text)) {
      yield line;
    } else if (cell.length > 0 || line.text.trim() !== "") {
      cell.push(line.text);
      const text = cell.join("\n");
      const goesOn = line.hasSequel || await session.isUnfinished(text);
      if (!goesOn || line.signal?.aborted) cell = [];
      if (!goesOn) yield { text: text.trimEnd(), signal: line.signal };
    }
  }
  // Input that stops short gets its syntax error.
  if (cell.length > 0) yield { text: cell.join("\n") };
}
