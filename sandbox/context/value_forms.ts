// A cell's value as JSON data, in two forms.
import { CellError } from "./cell_error.ts";
import { hexOf, isList, MAX_DEPTH, opaqueText } from "./print_inline.ts";

/** A value with its types kept. No key of a plain object starts with `$`. */
export type TypedValue =
  | null
  | boolean
  | number
  | string
  | TypedValue[]
  /** `"0x…"` or `"-0x…"`. */
  | { $bigint: string }
  /** Hex digits. */
  | { $bytes: string }
  | { $set: TypedValue[] }
  /** A `Map`, or an object with a key that starts with `$`: `[key, value]` pairs. */
  | { $map: TypedValue[] }
  /** Anything else, as it prints: `undefined`, `NaN`, a function, a circular reference. */
  | { $text: string }
  /** Ends a list that was cut, and counts the items left off. */
  | { $more: number }
  | { [key: string]: TypedValue };

const TYPED_ITEMS = 100_000;

/** Bigints as "0x…", bytes as hex digits, a Map as an object and a Set as an array. */
export function jsonForm(value: unknown, parents: object[] = []): unknown {
  if (typeof value === "bigint") return hexOf(value);
  if (typeof value === "symbol") return String(value);
  if (typeof value !== "object" && typeof value !== "function" || value === null) {
    return value ?? null;
  }
  if (value instanceof Uint8Array) return value.toHex();
  const opaque = opaqueText(value);
  if (opaque !== undefined) return opaque;
  if (parents.includes(value)) return "[circular]";
  if (parents.length >= MAX_DEPTH) {
    throw new CellError("too_large", `The value is nested over ${MAX_DEPTH} deep. Flatten it.`);
  }
  const inner = [...parents, value];
  if (isList(value) || value instanceof Set) {
    return Array.from(value, (item) => jsonForm(item, inner));
  }
  const keyOf = (key: unknown) => {
    const form = jsonForm(key, inner);
    return typeof form === "string" ? form : JSON.stringify(form);
  };
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [keyOf(key), jsonForm(item, inner)]));
}

export function typedForm(value: unknown, parents: object[] = []): TypedValue {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value)) return value;
  if (typeof value === "bigint") return { $bigint: hexOf(value) };
  if (typeof value !== "object" && typeof value !== "function") return { $text: String(value) };
  if (value instanceof Uint8Array) return { $bytes: value.toHex() };
  const opaque = opaqueText(value);
  if (opaque !== undefined) return { $text: opaque };
  if (parents.includes(value)) return { $text: "[circular]" };
  if (parents.length >= MAX_DEPTH) return { $text: "[nested too deeply]" };
  const inner = [...parents, value];
  const list = (items: Iterable<unknown>, count: number) => {
    const kept = Iterator.from(items).take(TYPED_ITEMS).map((item) => typedForm(item, inner));
    return count > TYPED_ITEMS ? [...kept, { $more: count - TYPED_ITEMS }] : [...kept];
  };
  if (isList(value)) return list(value, value.length);
  if (value instanceof Set) return { $set: list(value, value.size) };
  if (value instanceof Map) return { $map: list(value, value.size) };
  const entries = Object.entries(value);
  if (entries.some(([key]) => key[0] === "$")) return { $map: list(entries, entries.length) };
  return Object.fromEntries(entries.map(([key, item]) => [key, typedForm(item, inner)]));
}
