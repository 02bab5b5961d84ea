// What each numbered cell of a kill run does, known without asking the database.

/** A seeded generator of numbers in [0, 1). */
export function seededRandom(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  return () => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x297a2d39 | 0;
    return (state >>> 0) / 2 ** 32;
  };
}

export interface Plan {
  writes: { kind: "name" | "comment" | "bookmark"; address: string; value: string }[];
  throws: boolean;
}

export function planOf(cell: number, addresses: string[]): Plan {
  const random = seededRandom(cell);
  const pick = <T>(items: readonly T[]) => items[Math.floor(random() * items.length)];
  const writes = Array.from({ length: 2 + random() * 40 }, (_, index) => ({
    kind: pick(["name", "comment", "bookmark"] as const),
    address: pick(addresses),
    value: `cell_${cell}_${index}`,
  }));
  return { writes, throws: random() < 0.2 };
}

export function codeOf(cell: number, addresses: string[]): string {
  const { writes, throws } = planOf(cell, addresses);
  const methods = { name: "names.setName", comment: "comments.setAt", bookmark: "bookmarks.setAt" };
  const lines = writes.map(({ kind, address, value }) => {
    return `db.${methods[kind]}("${address}", "${value}");`;
  });
  return [`// ${cell}`, ...lines, throws ? 'throw new Error("planned");' : ""].join("\n");
}

/** Each slot's value after these cells. */
export function stateAfter(cells: number[], addresses: string[]): Record<string, string> {
  const writes = cells.flatMap((cell) => planOf(cell, addresses).writes);
  return Object.fromEntries(
    writes.map(({ kind, address, value }) => [`${kind} ${address}`, value]),
  );
}
