import type { Compiled, Declared, Earlier } from "./checker/questions.ts";

/** One cell's types. It lives for as long as a name or a later cell's types lead to it. */
interface Snapshot {
  cell: number;
  text: string;
  uses: Snapshot[];
}

/** Beyond this many cells, what a type rests on becomes `any`, so that a check's cost is bounded. */
const MOST_SNAPSHOTS = 100;
const MOST_FIELDS = 10_000;
const WORD = /[\p{ID_Continue}$]+/gu;

/** The types of a namespace. The host keeps them, so that they outlive a checker that is killed. */
export class EarlierCells {
  readonly #names = new Map<string, { kind: Declared["kind"]; snapshot?: Snapshot }>();
  readonly #fields = new Set<string>();

  get names(): string[] {
    return [...this.#names.keys()];
  }

  /** What a check of this text needs: only the names that it mentions, and `more`. */
  about(text: string, more: string[] = []): Earlier {
    const words = [...new Set([...text.match(WORD) ?? [], ...more])];
    const names = words.flatMap((name) => {
      const { kind, snapshot } = this.#names.get(name) ?? {};
      return kind ? { name, kind, cell: snapshot?.cell } : [];
    });
    return {
      names,
      declarations: Object.fromEntries(
        this.#snapshots(words).map(({ cell, text }) => [cell, text]),
      ),
      fields: words.filter((word) => this.#fields.has(word)),
    };
  }

  /** Keeps the types of those declarations that ran: the ones before the offset `reached`. */
  add(cell: number, text: string, compiled: Compiled, reached: number): void {
    const { declarations, declared, fields } = compiled;
    const cited = new Set(declarations?.match(/(?<="\.\/cell-)\d+/g)?.map(Number));
    const uses = this.#snapshots(text.match(WORD) ?? []).filter(({ cell }) => cited.has(cell));
    const snapshot = declarations === undefined ? undefined : { cell, text: declarations, uses };
    for (const { name, kind, offset } of declared) {
      // `_` is the last value, whatever a cell called by that name.
      if (offset < reached && name !== "_") this.#names.set(name, { kind, snapshot });
    }
    for (const field of fields) if (this.#fields.size < MOST_FIELDS) this.#fields.add(field);
  }

  #snapshots(names: string[]): Snapshot[] {
    const found = new Set(names.flatMap((name) => this.#names.get(name)?.snapshot ?? []));
    const most = found.size + MOST_SNAPSHOTS;
    for (const { uses } of found) {
      for (const used of uses) if (found.size < most) found.add(used);
    }
    return [...found];
  }
}
