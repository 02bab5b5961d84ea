import { fileURLToPath } from "node:url";

/** Why a child is gone. */
export interface Exit {
  outOfMemory: boolean;
  /** One line, for an error message. */
  reason: string;
}

export interface ChildOptions {
  main: URL;
  flags: string[];
  v8Flags: string[];
  /** Replaces the environment, if given. */
  env?: Record<string, string>;
  /** In characters. A longer line ends the child. */
  longestLine: number;
  onLine(line: string): void;
}

const encoder = new TextEncoder();

/** A Deno process that speaks in lines. Not a Worker, which can be neither stopped nor bounded. */
export class Child {
  readonly exited: Promise<Exit>;
  readonly #process: Deno.ChildProcess;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;

  constructor({ main, flags, v8Flags, env, longestLine, onLine }: ChildOptions) {
    const fixed = ["run", "-q", "--no-prompt", `--v8-flags=${v8Flags}`];
    this.#process = new Deno.Command(Deno.execPath(), {
      args: [...fixed, ...flags, fileURLToPath(main)],
      // The host's own folder may be deleted while it runs.
      cwd: new URL(".", main),
      clearEnv: env !== undefined,
      env: { ...env, NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1", DENO_NO_PACKAGE_JSON: "1" },
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    this.#input = this.#process.stdin.getWriter();
    this.exited = this.#watch(longestLine, onLine);
  }

  get pid(): number {
    return this.#process.pid;
  }

  /** Resolves once the line is in the pipe. A failure is dropped: `exited` tells of it. */
  send(line: string): Promise<void> {
    return this.#input.write(encoder.encode(`\n${line}\n`)).catch(() => {});
  }

  async kill(): Promise<void> {
    try {
      this.#process.kill("SIGKILL");
    } catch {
      // It has ended already.
    }
    await this.exited;
  }

  async #watch(longestLine: number, onLine: (line: string) => void): Promise<Exit> {
    const [overflowed, complaint, status] = await Promise.all([
      this.#readLines(longestLine, onLine),
      this.#readComplaint(),
      this.#process.status,
    ]);
    await this.#input.abort().catch(() => {});
    const firstLine = complaint.match(/\w.*/)?.[0].slice(0, 300);
    return {
      outOfMemory: overflowed ||
        /out of memory|invalid (array|table) (size|length)|invalid size/i.test(complaint),
      reason: firstLine ?? status.signal ?? `exit code ${status.code}`,
    };
  }

  async #readLines(longestLine: number, onLine: (line: string) => void): Promise<boolean> {
    const decoder = new TextDecoder();
    let partial = "";
    // Iterating the stream would allocate a buffer for every read, and a call is one read.
    const reader = this.#process.stdout.getReader({ mode: "byob" });
    let buffer = new ArrayBuffer(1 << 16);
    while (true) {
      const { value, done } = await reader.read(new Uint8Array(buffer));
      if (done) return false;
      buffer = value.buffer;
      const lines = decoder.decode(value, { stream: true }).split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      for (const line of lines) if (line !== "") onLine(line);
      if (partial.length > longestLine) {
        void this.kill();
        await reader.cancel();
        return true;
      }
    }
  }

  async #readComplaint(): Promise<string> {
    let text = "";
    for await (const chunk of this.#process.stderr.pipeThrough(new TextDecoderStream())) {
      if (text.length < 4000) text += chunk;
    }
    return text;
  }
}
