const MOST_ENTRIES = 4096;

type Dependence = "layout" | "everything";

/** Values computed from the engine's answers, each kept until an edit outdates it. */
export class Memo {
  readonly #entries = new Map<string, { dependsOn: Dependence; value: Promise<unknown> }>();

  async remember<T>(key: string, dependsOn: Dependence, compute: () => Promise<T>): Promise<T> {
    const known = this.#entries.get(key);
    if (known) {
      this.#entries.delete(key);
      this.#entries.set(key, known);
      try {
        // A key always names the same computation, and so the same type.
        return await (known.value as Promise<T>);
      } catch { /* Another cell's cancel must not fail this one, so compute it again. */ }
    }
    const entry = { dependsOn, value: compute() };
    this.#entries.set(key, entry);
    if (this.#entries.size > MOST_ENTRIES) {
      const [leastRecent] = this.#entries.keys();
      this.#entries.delete(leastRecent);
    }
    try {
      return await entry.value;
    } catch (error) {
      if (this.#entries.get(key) === entry) this.#entries.delete(key);
      throw error;
    }
  }

  forget(layoutChanged: boolean): void {
    for (const [key, { dependsOn }] of this.#entries) {
      if (layoutChanged || dependsOn === "everything") this.#entries.delete(key);
    }
  }
}
