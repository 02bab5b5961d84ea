import process from "node:process";
import { createInterface, type Interface, type Key } from "node:readline";
import { setImmediate } from "node:timers/promises";
import { addToHistory, HISTORY_SIZE, readHistory } from "./repl_history.ts";
import { isCommand, type ReplSession } from "./repl_session.ts";

/** A line that can only go on from the one before. */
const CONTINUES = /^\s*(\??\.[\p{ID_Start}_$]|(else|catch|finally)\b|&&|\|\||\?\?|[?:] )/u;
const BRACKETED_PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

/** Turns keys or piped lines into entries: a whole cell, a dot command or a question. */
export class ReplInput implements Disposable {
  readonly #session: ReplSession;
  readonly #editor: Interface;
  readonly #isTerminal: boolean;
  /** Lines that have arrived and are not yet part of an entry. */
  #unread: { text: string; isPasted: boolean }[] = [];
  /** The lines so far of the cell being typed. */
  #cell: string[] = [];
  #isPasting = false;
  #isClosed = false;
  #onInput = () => {};

  /** With a `home` to keep history in, it is a terminal's line editor. */
  constructor(session: ReplSession, home: string | undefined) {
    this.#session = session;
    this.#isTerminal = home !== undefined;
    this.#editor = createInterface({
      input: process.stdin,
      crlfDelay: Infinity,
      terminal: this.#isTerminal,
      ...(home !== undefined && {
        output: process.stdout,
        history: readHistory(home),
        historySize: HISTORY_SIZE,
        completer: (line: string, give: (error: null, result: [string[], string]) => void) =>
          void this.#complete(line).then((result) => give(null, result)),
      }),
    });
    this.#editor.on("line", (text) => {
      if (home !== undefined) addToHistory(home, text);
      this.#unread.push({ text, isPasted: this.#isPasting });
      if (this.#isPasting) this.#prompt(true);
      this.#onInput();
    });
    this.#editor.on("close", () => {
      this.#isClosed = true;
      this.#onInput();
    });
    if (!this.#isTerminal) return;
    // The terminal stays raw while a cell runs: as a signal, Ctrl-C would also end the sandbox.
    this.#editor.on("SIGINT", () => this.#interrupt());
    process.stdin.on("keypress", (_text: string, key?: Key) => {
      if (key?.name?.startsWith("paste-")) this.#isPasting = key.name === "paste-start";
    });
    process.stdout.write(BRACKETED_PASTE.on);
  }

  async *entries(): AsyncGenerator<string> {
    while (true) {
      if (this.#unread.length === 0 && !this.#isClosed) {
        this.#prompt(this.#cell.length > 0);
        await new Promise<void>((resolve) => this.#onInput = resolve);
        // Lets the other lines of the same read arrive.
        await setImmediate();
      }
      const line = this.#unread.shift();
      if (!line && this.#isClosed) break;
      if (!line || (this.#cell.length === 0 && line.text.trim() === "")) continue;
      if (this.#cell.length === 0 && isCommand(line.text)) {
        yield line.text;
        continue;
      }
      this.#cell.push(line.text);
      const next = this.#unread.at(0)?.text ?? "";
      if (line.isPasted || (CONTINUES.test(next) && !isCommand(next))) continue;
      const code = this.#cell.join("\n");
      if (await this.#session.isUnfinished(code) || this.#cell.length === 0) continue;
      this.#cell = [];
      yield code.trimEnd();
    }
    if (this.#isTerminal) console.log();
    // Piped input that stops short gets its syntax error. Ctrl-D means to leave.
    else if (this.#cell.length > 0) yield this.#cell.join("\n");
  }

  [Symbol.dispose](): void {
    if (this.#isTerminal) process.stdout.write(BRACKETED_PASTE.off);
    this.#editor.close();
  }

  #prompt(isContinued: boolean): void {
    if (!this.#isTerminal) return;
    const label = `[${this.#session.nextNumber}]`;
    this.#editor.setPrompt(`${isContinued ? "...".padStart(label.length) : label} `);
    this.#editor.prompt(true);
    // It counts from where it drew last, which is above whatever was typed ahead.
    this.#editor.write(null, { ctrl: true, name: "e" });
  }

  #interrupt(): void {
    const wasTyping = this.#editor.line !== "" || this.#cell.length > 0;
    this.#unread = [];
    this.#cell = [];
    if (this.#session.cancel()) return;
    this.#editor.write(null, { ctrl: true, name: "e" });
    this.#editor.write(null, { ctrl: true, name: "u" });
    console.log(wasTyping ? "^C" : "^C  To leave, press Ctrl-D or type .exit.");
    this.#prompt(false);
  }

  /** The candidates for the end of `line`, and the text that they replace. */
  async #complete(line: string): Promise<[string[], string]> {
    if (this.#isPasting || line.trim() === "") return [[`${line}  `], line];
    return await this.#session.complete([...this.#cell, line].join("\n")).catch(() => [[], ""]);
  }
}
