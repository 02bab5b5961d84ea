const MOST_ENTRIES = 4096;

type Dependence = "layout" | "everything";

/** Values computed from the engine's answers, each kept until an edit outdates it. */
export class Memo {
  readonly #kept: Record<Dependence, Map<string, Promise<unknown>>> = {
    layout: new Map(),
    everything: new Map(),
  };

  async remember<T>(key: string, dependsOn: Dependence, compute: () => Promise<T>): Promise<T> {
    const values = this.#kept[dependsOn];
    const known = values.get(key);
    if (known) {
      values.delete(key);
      values.set(key, known);
      try {
        // A key always names the same computation, and so the same type.
        return await (known as Promise<T>);
      } catch { /* Another cell's cancel must not fail this one, so compute it again. */ }
    }
    const value = compute();
    values.set(key, value);
    if (values.size > MOST_ENTRIES) {
      const [leastRecent] = values.keys();
      values.delete(leastRecent);
    }
    try {
      return await value;
    } catch (error) {
      if (values.get(key) === value) values.delete(key);
      throw error;
    }
  }

  forget(layoutChanged: boolean): void {
    this.#kept.everything.clear();
    if (layoutChanged) this.#kept.layout.clear();
  }
}
