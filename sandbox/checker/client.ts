import { fileURLToPath } from "node:url";
import { declarations, IdacodeError } from "../../api-types/mod.ts";
import { Child } from "../child.ts";
import { CHECKER_HEAP_MEGABYTES, checkSeconds, LONGEST_REPLY } from "../limits.ts";
import type { Questions } from "./questions.ts";

/** Its memory is worth more than a quick first cell after this long. */
const IDLE_MILLISECONDS = 10 * 60_000;
const ADVICE = "Simplify its types, or skip the check with --no-check.";

/** One process, asked one question at a time. */
class CheckerProcess {
  isUsable = true;
  readonly #child: Child;
  readonly #ready: Promise<string | undefined>;
  #onLine: (line: string | undefined) => void = () => {};

  constructor() {
    this.#child = new Child({
      main: new URL("./main.ts", import.meta.url),
      flags: [
        `--config=${fileURLToPath(new URL("../../deno.json", import.meta.url))}`,
        // TypeScript looks at both as it loads, and is shown nothing.
        "--ignore-env",
        "--ignore-read",
      ],
      v8Flags: [
        `--max-old-space-size=${CHECKER_HEAP_MEGABYTES}`, // These hold it at 130 MB instead of 210, for 2 ms a cell.
        "--max-semi-space-size=4",
        "--heap-growing-percent=20",
        "--no-maglev",
        "--no-turbofan",
      ],
      longestLine: LONGEST_REPLY,
      onLine: (line) => this.#onLine(line),
    });
    this.#child.exited.then(() => {
      this.isUsable = false;
      this.#onLine(undefined);
    });
    this.#ready = this.#exchange(JSON.stringify(declarations()));
  }

  get ready(): Promise<unknown> {
    return this.#ready;
  }

  kill(): Promise<void> {
    this.isUsable = false;
    return this.#child.kill();
  }

  /** The answer's JSON. Throws `timeout`, `too_large` or `internal`. */
  async ask(question: object): Promise<string> {
    const hasStarted = await this.#ready !== undefined;
    const text = JSON.stringify(question);
    const seconds = checkSeconds(text.length);
    let isLate = false;
    const timer = setTimeout(() => (isLate = true, this.kill()), seconds * 1000);
    const line = this.isUsable ? await this.#exchange(text) : undefined;
    clearTimeout(timer);
    if (line?.startsWith('{"answer":')) return line;
    await this.kill();
    if (isLate) {
      throw new IdacodeError(
        "timeout",
        `Checking the cell took over ${seconds} s. ${ADVICE}`,
      );
    }
    const { outOfMemory, reason } = await this.#child.exited;
    if (outOfMemory) {
      throw new IdacodeError("too_large", `Checking the cell ran out of memory. ${ADVICE}`);
    }
    if (line?.includes("Maximum call stack")) {
      throw new IdacodeError("too_large", "The cell is nested too deeply. Split it into steps.");
    }
    const what = hasStarted ? "failed" : "could not start";
    throw new IdacodeError(
      "internal",
      `The checker ${what}: ${line ? JSON.parse(line).failed : reason}`,
    );
  }

  #exchange(line: string): Promise<string | undefined> {
    void this.#child.send(line);
    return new Promise((resolve) => this.#onLine = resolve);
  }
}

// A checker weighs three sandboxes and keeps no state, so all of a host's sandboxes share one.
const users = new Set<object>();
let current: CheckerProcess | undefined;
let lastTurn: Promise<unknown> = Promise.resolve();
let idleTimer: ReturnType<typeof setTimeout> | undefined;

function running(): CheckerProcess {
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => current?.kill(), IDLE_MILLISECONDS);
  return current = current?.isUsable ? current : new CheckerProcess();
}

/** Starts the checker if need be, and keeps it until `user` releases it. Never rejects. */
export async function holdChecker(user: object): Promise<void> {
  users.add(user);
  await running().ready;
}

export async function releaseChecker(user: object): Promise<void> {
  if (!users.delete(user) || users.size > 0) return;
  clearTimeout(idleTimer);
  await current?.kill();
}

/** Asks for `user`, who then holds the checker. Throws `IdacodeError` if it gives no answer. */
export function askChecker<K extends keyof Questions>(
  user: object,
  kind: K,
  about: Parameters<Questions[K]>[0],
): Promise<ReturnType<Questions[K]>> {
  users.add(user);
  const turn = lastTurn.then(async () => {
    if (!users.has(user)) throw new IdacodeError("cancelled", "The sandbox was closed.");
    return JSON.parse(await running().ask({ kind, about })).answer;
  });
  lastTurn = turn.catch(() => {});
  return turn;
}
