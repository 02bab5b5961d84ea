import { escapeControls, type Progress } from "../runtime/mod.ts";

const WIDTH = 24;
/** A quick open says nothing. */
const QUIET_MS = 1500;
const PIPE_EVERY_MS = 5000;

/** Progress on standard error: a bar on a terminal, else a line now and then. */
export class ProgressBar implements Disposable {
  readonly #verbose: boolean;
  readonly #terminal = Deno.stderr.isTerminal();
  #latest: Progress | null = null;
  #shown = "";
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(verbose = false) {
    this.#verbose = verbose;
  }

  readonly show = (progress: Progress): void => {
    const first = this.#latest === null;
    this.#latest = progress;
    if (this.#verbose || progress.text.startsWith("Installing")) return this.#draw();
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#draw();
    }, this.#terminal ? (first ? QUIET_MS / 5 : 50) : first ? QUIET_MS : PIPE_EVERY_MS);
  };

  /** Clears the bar. It can be shown again afterwards. */
  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    if (this.#terminal && this.#shown) write("\r\x1b[K");
    [this.#timer, this.#latest, this.#shown] = [undefined, null, ""];
  }

  #draw(): void {
    if (!this.#latest) return;
    const { text, fraction } = this.#latest;
    const share = Math.min(Math.max(fraction ?? 0, 0), 1);
    const bar = `[${"#".repeat(share * WIDTH).padEnd(WIDTH, "-")}] `;
    const measure = `${this.#terminal ? bar : ""}${Math.floor(share * 100)}% `;
    const line = (fraction === null ? "" : measure) + escapeControls(text).replace(/\s+/g, " ");
    if (line === this.#shown) return;
    this.#shown = line;
    if (!this.#terminal || this.#verbose) return console.error(line);
    write(`\r\x1b[K${line.slice(0, (Deno.consoleSize().columns || 80) - 1)}`);
  }
}

function write(text: string): void {
  Deno.stderr.writeSync(new TextEncoder().encode(text));
}
