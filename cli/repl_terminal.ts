import process from "node:process";
import { createInterface, type Interface } from "node:readline";
import { PassThrough } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { addToHistory, HISTORY_SIZE, readHistory } from "./repl_history.ts";
import type { Line, LineSource } from "./repl_input.ts";
import type { ReplSession } from "./repl_session.ts";

const PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l", start: "\x1b[200~", end: "\x1b[201~" };
const CTRL_C = "\x03";
/** Up, Down, Ctrl-P and Ctrl-N. */
// deno-lint-ignore no-control-regex
const RECALL = /\x1b[[O][AB]|[\x10\x0e]/;
/** What ends a line, starts something slow, recalls an entry or marks a paste. */
const TURNING_POINT = new RegExp(`(\\x1b\\[20[01]~|\\r\\n?|[\\n\\t\\x03]|${RECALL.source})`);
// deno-lint-ignore no-control-regex
const HALF_A_MARK = /\x1b(\[(2(0[01]?)?)?)?$/;
/** Stands for a line break in a recalled cell, since the editor holds one line. */
const BREAK = "↵";

function recallable(entry: string): string[] {
  return entry.includes(BREAK) ? entry.split("\n").reverse() : [entry.replaceAll("\n", BREAK)];
}

/**
 * A line editor. It gets keys only while it prompts, so what is typed during a cell shows up at the
 * next prompt. The terminal stays raw throughout: as a signal, Ctrl-C would end the sandbox too.
 */
export class ReplTerminal implements LineSource {
  readonly #session: ReplSession;
  readonly #home: string;
  readonly #editor: Interface;
  readonly #entries: string[];
  /** The editor's own list, to which it adds each line. */
  readonly #history: string[];
  /** Whether the line being edited began as a cell of several lines. */
  #hasBreaks = false;
  readonly #keys = new PassThrough();
  #unread: string[] = [];
  #halfMark = "";
  #onInput = () => {};
  #isPasting = false;
  #completing: Promise<unknown> = Promise.resolve();
  #cell: string[] = [];
  #outcome?: Line | "ended";
  /** Set from the moment that a line is entered until the next prompt. */
  #busy?: AbortController;

  constructor(session: ReplSession, home: string) {
    this.#session = session;
    this.#home = home;
    this.#entries = readHistory(home);
    this.#history = this.#entries.flatMap(recallable);
    this.#editor = createInterface({
      input: Object.assign(this.#keys, {
        setRawMode: (is: boolean) => process.stdin.setRawMode(is),
      }),
      output: process.stdout,
      terminal: true,
      history: this.#history,
      historySize: HISTORY_SIZE,
      completer: (line: string, give: (error: null, result: [string[], string]) => void) => {
        this.#completing = session.complete([...this.#cell, this.#unfolded(line)].join("\n"))
          .then((result) => give(null, result), () => give(null, [[], ""]));
      },
    });
    this.#editor.on("line", (line) => {
      this.#outcome = { text: this.#unfolded(line), hasSequel: this.#isPasting };
    });
    this.#editor.on("close", () => this.#outcome = "ended");
    this.#editor.on("SIGCONT", () => this.#editor.prompt(true));
    process.stdin.setEncoding("utf8").on("data", (text) => this.#receive(String(text)));
    process.stdin.on("end", () => {
      this.#busy?.abort();
      this.#editor.close();
      this.#onInput();
    });
    process.stdout.write(PASTE.on);
  }

  async read(cell: string[]): Promise<Line | "interrupted" | "ended"> {
    if (this.#outcome === "ended") return "ended";
    this.#cell = cell;
    this.#hasBreaks = false;
    this.#busy = undefined;
    const label = `[${this.#session.nextNumber}]`;
    this.#editor.setPrompt(`${cell.length > 0 ? "...".padStart(label.length) : label} `);
    this.#editor.prompt();
    while (!this.#outcome) {
      const piece = this.#unread.shift();
      if (piece === undefined) await new Promise<void>((resolve) => this.#onInput = resolve);
      else if (piece === CTRL_C) return this.#interrupt();
      else await this.#type(piece);
    }
    const outcome: Line | "ended" = this.#outcome;
    if (typeof outcome === "object") {
      this.#outcome = undefined;
      this.#busy = new AbortController();
      this.#noticeCtrlC();
      return { ...outcome, signal: this.#busy.signal };
    }
    console.log();
    // Ctrl-D means to leave, not to run half a cell.
    return "interrupted";
  }

  remember(entry: string): void {
    if (entry !== this.#entries[0]) {
      this.#entries.unshift(entry);
      addToHistory(this.#home, entry);
    }
    this.#history.splice(0, Infinity, ...this.#entries.slice(0, HISTORY_SIZE).flatMap(recallable));
  }

  [Symbol.dispose](): void {
    process.stdout.write(PASTE.off);
    this.#editor.close();
  }

  #unfolded(line: string): string {
    return this.#hasBreaks ? line.replaceAll(BREAK, "\n") : line;
  }

  #receive(arrived: string): void {
    const text = this.#halfMark + arrived;
    this.#halfMark = text.match(HALF_A_MARK)?.[0] ?? "";
    for (const piece of text.replace(HALF_A_MARK, "").split(TURNING_POINT)) {
      if (piece !== "") this.#unread.push(piece);
    }
    this.#noticeCtrlC();
    this.#onInput();
  }

  /** Cancels what runs, and drops what was typed ahead of the Ctrl-C. */
  #noticeCtrlC(): void {
    const end = this.#unread.lastIndexOf(CTRL_C) + 1;
    if (!this.#busy || end === 0) return;
    this.#busy.abort();
    this.#unread.splice(0, end);
    this.#isPasting = false;
  }

  async #type(piece: string): Promise<void> {
    if (piece === PASTE.start || piece === PASTE.end) {
      this.#isPasting = piece === PASTE.start;
    } else if (piece === "\t" && !this.#isPasting && this.#editor.line.trim() === "") {
      this.#editor.write("  ");
    } else if (this.#isPasting && !/[\r\n]/.test(piece)) {
      this.#editor.write(piece);
    } else {
      this.#keys.write(piece.replace(/\r?\n/, "\r"));
      await setImmediate();
      await this.#completing;
      if (!RECALL.test(piece)) return;
      const { line } = this.#editor;
      this.#hasBreaks = line.includes(BREAK) &&
        this.#entries.includes(line.replaceAll(BREAK, "\n"));
    }
  }

  #interrupt(): "interrupted" {
    const wasTyping = this.#editor.line !== "" || this.#cell.length > 0;
    this.#editor.write(null, { ctrl: true, name: "e" });
    this.#editor.write(null, { ctrl: true, name: "u" });
    console.log(wasTyping ? "^C" : "^C  To leave, press Ctrl-D or type .exit.");
    return "interrupted";
  }
}
