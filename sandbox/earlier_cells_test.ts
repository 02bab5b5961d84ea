import assert from "node:assert/strict";
import { EarlierCells } from "./earlier_cells.ts";

function afterCells(count, declarationOf) {
  const earlier = new EarlierCells();
  for (let cell = 1; cell <= count; cell++) {
    const declared = [{ name: `v${cell}`, kind: "fixed", offset: 0 }];
    const compiled = { declared, declarations: declarationOf(cell), fields: [] };
    earlier.add(cell, `const v${cell} = v${cell - 1}`, compiled, 1);
  }
  return earlier;
}

Deno.test("a check after 5,000 cells is given only the cells whose types it names", () => {
  const earlier = afterCells(5000, (cell) => `export const v${cell}: number`);
  assert.deepEqual(Object.keys(earlier.about("v7 + v5000").declarations), ["7", "5000"]);
});

Deno.test("a chain of types through every cell costs no more at its end than early on", () => {
  const earlier = afterCells(5000, (cell) => `import { v${cell - 1} } from "./cell-${cell - 1}"`);
  const sizes = [3, 500, 5000].map((cell) =>
    Object.keys(earlier.about(`v${cell}`).declarations).length
  );
  assert.equal(sizes[0], 3);
  assert.equal(sizes[1], sizes[2]);
});
