// A list as the columns of a table, and the order of its rows.
import { hexOf, isRow, plainText } from "./typed.ts";

export interface Column {
  title: string;
  of(item: unknown): unknown;
  /** In characters. */
  width: number;
  numeric: boolean;
}

export interface Sorting {
  column: number;
  descending: boolean;
}

const MOST_COLUMNS = 40;
const SAMPLED = 400;
const WIDEST = 64;

/** `null` if the items are not alike, and so make one column. */
function keysOf(items: unknown[]): string[] | null {
  if (!items.every(isRow) && !items.every(Array.isArray)) return null;
  const keys = new Set<string>();
  for (const item of items) {
    for (const key in item) if (keys.add(key).size > MOST_COLUMNS) return null;
  }
  return keys.size > 0 ? [...keys] : null;
}

export function columnsOf(items: unknown[], titles: string[] = []): Column[] {
  const step = Math.ceil(items.length / SAMPLED);
  const sample = items.filter((_, index) => index % step === 0 || index === items.length - 1);
  const readers = keysOf(items)?.map((key, index) => ({
    title: titles[index] ?? key,
    of: (item: unknown) => Object.hasOwn(Object(item), key) ? Object(item)[key] : undefined,
  })) ?? [{ title: "value", of: (item: unknown) => item }];
  return readers.map(({ title, of }) => {
    const values = sample.map(of).filter((value) => value !== null && value !== undefined);
    const longest = Math.max(4, title.length + 2, ...values.map((one) => plainText(one).length));
    const numeric = values.length > 0 && values.every((value) => typeof value === "number");
    return { title, of, numeric, width: Math.min(longest, WIDEST) };
  });
}

/** Numbers by value and exactly, then texts; what is empty comes last in both directions. */
function sortKey(value: unknown): number | bigint | string | null {
  if (value === null || value === undefined) return null;
  if (typeof value === "number") return value;
  const hex = hexOf(value);
  if (hex) return hex[0] === "-" ? -BigInt(hex.slice(1)) : BigInt(hex);
  return Array.isArray(value) ? value.length : plainText(value).toLowerCase();
}

/** The items' indexes, in the order asked for. */
export function sorted(items: unknown[], columns: Column[], sorting: Sorting | null): number[] {
  const indexes = items.map((_, index) => index);
  if (!sorting) return indexes;
  const keys = items.map((item) => sortKey(columns[sorting.column].of(item)));
  const sign = sorting.descending ? -1 : 1;
  return indexes.sort((first, second) => {
    const [a, b] = [keys[first], keys[second]];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const kinds = Number(typeof a === "string") - Number(typeof b === "string");
    return sign * (kinds || (a < b ? -1 : a > b ? 1 : 0));
  });
}

/** Each item's text, for a filter to look in. */
export function searchable(items: unknown[], columns: Column[]): string[] {
  return items.map((item) => columns.map(({ of }) => plainText(of(item))).join("\n").toLowerCase());
}
