import { Sandbox } from "../sandbox/mod.ts";

const MOST_IDLE = 16;

/** Those with a sandbox and no running cell, the longest idle first. */
const idle = new Set<Namespace>();

/** A handle's variables, in a sandbox that starts when it is needed and may be taken away. */
export class Namespace {
  readonly #heapMegabytes: number | undefined;
  #sandbox: Sandbox | null = null;
  #users = 0;
  #holds: "nothing" | "variables" | "leftovers" = "nothing";
  #lost = false;

  constructor(heapMegabytes: number | undefined) {
    this.#heapMegabytes = heapMegabytes;
  }

  /** The sandbox is not taken away until the result is disposed of. */
  use(): { sandbox: Sandbox } & Disposable {
    this.#users++;
    idle.delete(this);
    const sandbox = this.#sandbox ??= new Sandbox({ heapMegabytes: this.#heapMegabytes });
    return {
      sandbox,
      [Symbol.dispose]: () => {
        if (--this.#users === 0 && this.#sandbox) idle.add(this);
        const [oldest] = idle;
        if (idle.size > MOST_IDLE) oldest.close();
      },
    };
  }

  /** Call it before each cell. Returns a notice if variables that should have lasted are gone. */
  async prepare(persist: boolean): Promise<string[]> {
    const lost = this.#lost && persist;
    const keep = this.#holds === "nothing" || (persist && this.#holds === "variables");
    [this.#lost, this.#holds] = [false, persist ? "variables" : "leftovers"];
    if (!keep) await this.#sandbox?.reset();
    const notice = `This handle's variables were dropped: at most ${MOST_IDLE} idle handles keep ` +
      "theirs. Declare them again.";
    return lost ? [notice] : [];
  }

  async close(): Promise<void> {
    const sandbox = this.#sandbox;
    idle.delete(this);
    this.#lost ||= this.#holds === "variables";
    [this.#sandbox, this.#holds] = [null, "nothing"];
    await sandbox?.close();
  }
}
