import type { Paint } from "./colors.ts";
import { escapeControls } from "./escape_controls.ts";

/** What prints as a fixed text: a method as its signature, a database as its members. */
export const labels = new WeakMap<object, string>();

/** Deeper than any tree that the API returns, and well within the stack. */
export const MAX_DEPTH = 200;

export interface Printing {
  paint: Paint;
  /** The objects that enclose the one being printed. */
  parents: object[];
  /** In a table, where they would repeat on every row. */
  omitsNullFields?: boolean;
}

export function hexOf(value: bigint): string {
  return value < 0n ? `-0x${(-value).toString(16)}` : `0x${value.toString(16)}`;
}

export function quote(text: string): string {
  return escapeControls(JSON.stringify(text));
}

export function keyText(key: string): string {
  return /^(?:[A-Za-z_$][\w$]*|\d+)$/.test(key) ? key : quote(key);
}

/** The text of an object that has no parts worth listing, else undefined. */
export function opaqueText(value: object): string | undefined {
  const label = labels.get(value);
  if (label !== undefined) return label;
  if (typeof value === "function") {
    const kind = /^class\b/.test(Function.prototype.toString.call(value)) ? "class" : "function";
    return `[${kind} ${value.name || "(anonymous)"}]`;
  }
  if (value instanceof Error) return `${value.name}: ${value.message}`;
  if (value instanceof RegExp) return String(value);
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (value instanceof Promise) return "[Promise: await it]";
  if (value instanceof Iterator) return "[Iterator: spread it, as in [...it]]";
  if (value instanceof ArrayBuffer || value instanceof DataView) {
    return `${value.constructor.name}(${value.byteLength})`;
  }
  return undefined;
}

/** A container's brackets, and its parts with the key of each, if it has keys. */
export interface Parts {
  open: string;
  close: string;
  count: number;
  entries: Iterable<[key: string, value: unknown]>;
}

export function isList(value: object): value is Iterable<unknown> & { length: number } {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && Symbol.iterator in value);
}

export function partsOf(value: object, room: number, printing: Printing): Parts {
  const unkeyed = (items: Iterable<unknown>) =>
    Iterator.from(items).map((item): [string, unknown] => ["", item]);
  const name = escapeControls(String(Object.getPrototypeOf(value)?.constructor?.name ?? "Object"));
  if (isList(value)) {
    const open = Array.isArray(value) ? "[" : `${name}(${value.length}) [`;
    return { open, close: "]", count: value.length, entries: unkeyed(value) };
  }
  if (value instanceof Set) {
    return { open: `Set(${value.size}) {`, close: "}", count: value.size, entries: unkeyed(value) };
  }
  if (value instanceof Map) {
    const inner = { ...printing, parents: [...printing.parents, value] };
    const entries = value.entries().map(([key, item]): [string, unknown] => [
      `${printInline(key, room, inner)} => `,
      item,
    ]);
    return { open: `Map(${value.size}) {`, close: "}", count: value.size, entries };
  }
  const keys = Object.keys(value).filter((key) =>
    !printing.omitsNullFields || Reflect.get(value, key) !== null
  );
  return {
    open: name === "Object" ? "{" : `${name} {`,
    close: "}",
    count: keys.length,
    entries: keys.values().map((key) => [`${keyText(key)}: `, Reflect.get(value, key)]),
  };
}

/** A value on one line. Once that is longer than `room`, the rest is left off unmarked. */
export function printInline(value: unknown, room: number, printing: Printing): string {
  const { paint, parents } = printing;
  if (typeof value === "string") return paint("string", quote(value.slice(0, Math.max(room, 0))));
  if (typeof value === "bigint") return paint("address", hexOf(value));
  if (typeof value === "number") return paint("number", Object.is(value, -0) ? "-0" : `${value}`);
  if (value === null || value === undefined) return paint("dim", String(value));
  if (typeof value !== "object" && typeof value !== "function") {
    return escapeControls(String(value));
  }
  const opaque = opaqueText(value);
  if (opaque !== undefined) return escapeControls(opaque).replaceAll("\n", "; ");
  if (value instanceof Uint8Array) {
    const digits = value.subarray(0, Math.max(room, 0) / 3 + 1).toHex();
    return `Uint8Array(${value.length})${digits.replace(/../g, " $&")}`;
  }
  if (parents.includes(value)) return "[circular]";
  if (parents.length >= MAX_DEPTH) return "[nested too deeply]";

  const { open, close, entries } = partsOf(value, room, printing);
  let text = open;
  let separator = "";
  parents.push(value);
  for (const [key, item] of entries) {
    if (text.length > room) break;
    text += separator + key + printInline(item, room - text.length, printing);
    separator = ", ";
  }
  parents.pop();
  return text + close;
}
