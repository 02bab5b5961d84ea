import { existsSync, readdirSync, readFileSync } from "node:fs";
import type { Recipe } from "../reference.ts";

const ASKS = /^\/\/ Asks: (.*)\n/m;

/** `recipes.json`: the cells of docs/recipes/, embedded so that `reference` reads no files. */
export function embeddedRecipes(folder: URL): string {
  const files = existsSync(folder) ? readdirSync(folder) : [];
  const recipes = files.filter((file) => /(?<!_test)\.ts$/.test(file)).sort().map(
    (file): Recipe => {
      const source = readFileSync(new URL(file, folder), "utf8");
      const title = source.match(/^\/\/ ([^.\n]*)/)?.[1];
      const keywords = source.match(ASKS)?.[1];
      if (!title || !keywords) {
        throw new Error(`${file} must start with a title comment, and have a "// Asks:" line.`);
      }
      return {
        name: file.slice(0, -3),
        title,
        keywords,
        code: source.replace(ASKS, "").trim(),
      };
    },
  );
  return JSON.stringify(recipes, null, 2);
}
