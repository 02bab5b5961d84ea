/** A cell's text, with the modules that it imports, in characters. */
export const LONGEST_CELL = 2_000_000;
/** Console text and the printed value, in characters, when no smaller budget is given. */
export const LONGEST_REPLY = 100_000_000;
/** Whoever asks for the value as data reads that, and a huge text would only double the work. */
export const LONGEST_TEXT_BESIDE_DATA = 1_000_000;
/** A call's arguments or a cell's value, in characters of JSON: the host has to hold it parsed. */
export const LONGEST_DATA = 64_000_000;
export const DEFAULT_HEAP_MEGABYTES = 1024;
/** The JSON of one call's result may be this share of the heap: its rows take about twice that. */
export const RESULT_SHARE_OF_HEAP = 0.4;

export const CHECKER_HEAP_MEGABYTES = 768;

/** How long the checker may take over a question of this many characters. */
export function checkSeconds(length: number): number {
  return 10 + Math.floor(length / 50_000);
}
