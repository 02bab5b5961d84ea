import { IdacodeError } from "../api-types/mod.ts";
import { abortable, type Progress, within } from "../workers/mod.ts";
import { randomId } from "./handle.ts";
import type { WaitOptions } from "./options.ts";
import type { CellResult } from "./result.ts";

const MOST_UNCOLLECTED = 256;

interface Pending {
  result: Promise<CellResult>;
  cancel: AbortController;
  watchers: Set<(progress: Progress) => void>;
  progress: Progress | null;
}

/** Cells that may outlast the request that started them. */
export class PendingCells {
  readonly #cells = new Map<string, Pending>();
  readonly #finished = new Set<string>();

  /** Returns the cell's id. `run` must not throw. */
  start(run: (options: Required<WaitOptions>) => Promise<CellResult>): string {
    const id = randomId("c");
    const cancel = new AbortController();
    const onProgress = (progress: Progress) => {
      pending.progress = progress;
      for (const watcher of pending.watchers) watcher(progress);
    };
    const result = Promise.resolve().then(() => run({ signal: cancel.signal, onProgress }));
    const pending: Pending = { result, cancel, watchers: new Set(), progress: null };
    this.#cells.set(id, pending);
    result.then(() => {
      this.#finished.add(id);
      const [oldest] = this.#finished;
      if (this.#finished.size > MOST_UNCOLLECTED) this.#forget(oldest);
    });
    return id;
  }

  cancel(id: string): void {
    this.#find(id).cancel.abort();
  }

  /** The result, once; or after `seconds`, how far the cell has come. An abort leaves it running. */
  async collect(
    id: string,
    seconds: number,
    { signal, onProgress }: WaitOptions = {},
  ): Promise<CellResult | { running: Progress | null }> {
    const pending = this.#find(id);
    if (onProgress) pending.watchers.add(onProgress);
    try {
      const result = await within(seconds * 1000, abortable(pending.result, signal));
      if (result) this.#forget(id);
      return result ?? { running: pending.progress };
    } finally {
      if (onProgress) pending.watchers.delete(onProgress);
    }
  }

  #find(id: string): Pending {
    const pending = this.#cells.get(id);
    if (pending) return pending;
    throw new IdacodeError(
      "not_found",
      `No cell ${JSON.stringify(id)} is waiting: its reply was collected, or the id is wrong.`,
    );
  }

  #forget(id: string): void {
    this.#cells.delete(id);
    this.#finished.delete(id);
  }
}
