export interface Topic {
  name: string;
  /** Phrases between commas or semicolons. */
  keywords: string;
  prose: string;
}

const FILLER = new Set(
  "a an and are can db do does for how i in is it me my of on or that the this which with".split(
    " ",
  ),
);

/** Splits camelCase and snake_case alike, and drops endings, so that spellings meet. */
function wordsOf(text: string): string[] {
  return (text.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[a-z0-9+]+/g) ?? [])
    .filter((word) => !FILLER.has(word))
    .map((word) => word.replace(/(?<=..[^s])s$/, "").replace(/(?<=...)(ing|ed|e)$/, ""));
}

/** The topics that fit a query, the best first, without those far behind it. */
export function rank<T extends Topic>(query: string, topics: T[]): T[] {
  const words = wordsOf(query);
  // In `functions.get_pseudocode`, the method's name is the question and the namespace a hint.
  const method = wordsOf(query.replace(/^\w+\.(?=\w+$)/, "")).join(" ");
  const sentence = ` ${words.join(" ")} `;
  const indexed = topics.map((topic) => {
    const weights = new Map<string, number>();
    for (const word of wordsOf(topic.prose)) weights.set(word, 1);
    for (const word of wordsOf(topic.keywords)) weights.set(word, 2.5);
    for (const word of wordsOf(topic.name)) weights.set(word, 3);
    const phrases = [topic.name, topic.name.replace(/^\w+\W/, ""), ...topic.keywords.split(/[,;]/)];
    return { topic, weights, phrases: phrases.map(wordsOf) };
  });
  const rarity = new Map(words.map((word) => {
    const users = indexed.filter(({ weights }) => weights.has(word)).length;
    return [word, Math.log(1 + topics.length / (1 + users))];
  }));
  const worth = (some: string[]) => some.reduce((sum, word) => sum + (rarity.get(word) ?? 0), 0);

  const scored = indexed.map(({ topic, weights, phrases }) => {
    let score = 0;
    for (const [word, value] of rarity) score += value * (weights.get(word) ?? 0);
    // A whole phrase counts again, and most when it is the whole query, as another tool's name is.
    const bonuses = phrases.filter((phrase) => sentence.includes(` ${phrase.join(" ")} `))
      .map((phrase) =>
        worth(phrase) * (phrase.length === words.length ? 6 : phrase.join(" ") === method ? 4 : 1.5)
      );
    return { topic, score: score + Math.max(0, ...bonuses) };
  }).sort((a, b) => b.score - a.score);
  return scored.filter(({ score }) => score > 0.45 * scored[0].score).map(({ topic }) => topic);
}
