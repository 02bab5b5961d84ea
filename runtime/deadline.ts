import { IdacodeError } from "../api-types/mod.ts";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A signal whose reason is always one of our errors: `timeout`, or `cancelled` by `causes`. */
export class Deadline implements Disposable {
  readonly #controller = new AbortController();
  readonly #causes: AbortSignal[];
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly signal = this.#controller.signal;
  readonly #cancel = () =>
    this.#controller.abort(new IdacodeError("cancelled", "The cell was cancelled."));

  constructor(...causes: (AbortSignal | undefined)[]) {
    this.#causes = causes.filter((cause) => cause !== undefined);
    for (const cause of this.#causes) {
      if (cause.aborted) this.#cancel();
      cause.addEventListener("abort", this.#cancel);
    }
  }

  /** Times out `seconds` after `since`, a `performance.now()`; with 0 seconds, never. */
  start(seconds: number, since = performance.now()): void {
    const left = since + seconds * 1000 - performance.now();
    if (seconds === 0 || left > LONGEST_TIMER_MS) return;
    const message = `The cell timed out after ${seconds} s. Do less at once, or raise --timeout.`;
    const expire = () => this.#controller.abort(new IdacodeError("timeout", message));
    this.#timer = setTimeout(expire, Math.max(left, 0));
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    for (const cause of this.#causes) cause.removeEventListener("abort", this.#cancel);
  }
}
