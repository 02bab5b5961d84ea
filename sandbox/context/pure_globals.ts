// What decoding needs and a bare context lacks. The outer realm does the work, on strings.
import { ask } from "./bridge.ts";
import { CellError } from "./cell_error.ts";
import { plain } from "./colors.ts";
import { hexOf, labels, printInline } from "./print_inline.ts";

function refuse(name: string, wanted: string, value: unknown): never {
  const given = printInline(value, 60, { paint: plain, parents: [] });
  throw new CellError("invalid_argument", `${name} takes ${wanted}, not ${given}.`);
}

function bytesOf(name: string, data: unknown): Uint8Array {
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (ArrayBuffer.isView(data)) {
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  }
  if (Array.isArray(data) && data.every((byte) => byte === (Number(byte) & 0xff))) {
    return Uint8Array.from(data);
  }
  return refuse(name, "bytes: a Uint8Array, or numbers from 0 to 255", data);
}

function hex(value: unknown): string {
  if (typeof value === "bigint") return hexOf(value);
  if (typeof value === "number" && Number.isInteger(value)) return hexOf(BigInt(value));
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return bytesOf("hex", value).toHex();
  const { address } = Object(value);
  if (typeof address === "bigint") return hexOf(address);
  return refuse("hex", "a whole number, a bigint, bytes or a row with an address", value);
}

function hash(algorithm: string, data: unknown): string {
  if (!["crc32", "md5", "sha1", "sha256"].includes(algorithm)) {
    refuse("hash", '"crc32", "md5", "sha1" or "sha256" first', algorithm);
  }
  const digits = typeof data === "string" ? ask("encode", data) : bytesOf("hash", data).toHex();
  return ask("hash", algorithm, digits);
}

class TextEncoder {
  encode(text = ""): Uint8Array {
    return Uint8Array.fromHex(ask("encode", text));
  }
}

class TextDecoder {
  #encoding: string;
  #options: string;

  constructor(encoding = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    this.#encoding = encoding;
    this.#options = JSON.stringify({ fatal: Boolean(fatal), ignoreBOM: Boolean(ignoreBOM) });
    this.decode();
  }

  decode(bytes: unknown = []): string {
    return ask("decode", this.#encoding, this.#options, bytesOf("decode", bytes).toHex());
  }
}

function clone(value: unknown, copies: Map<object, unknown>): unknown {
  if (typeof value === "function" || typeof value === "symbol") {
    refuse("structuredClone", "data", value);
  }
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const keep = <T>(copy: T) => (copies.set(value, copy), copy);
  if (value instanceof Date) return keep(new Date(value));
  if (value instanceof RegExp) return keep(new RegExp(value));
  if (value instanceof Error) {
    return keep(Object.assign(Error(value.message), { name: value.name }));
  }
  if (value instanceof ArrayBuffer) return keep(value.slice());
  if (value instanceof DataView) return keep(new DataView(bytesOf("", value).slice().buffer));
  if (ArrayBuffer.isView(value)) return keep(Reflect.construct(value.constructor, [value]));
  if (value instanceof Map) {
    const copy = keep(new Map());
    for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
    return copy;
  }
  if (value instanceof Set) {
    const copy = keep(new Set());
    for (const item of value) copy.add(clone(item, copies));
    return copy;
  }
  const copy = keep(Array.isArray(value) ? new Array(value.length) : {});
  const field = { enumerable: true, writable: true, configurable: true };
  for (const [key, item] of Object.entries(value)) {
    Object.defineProperty(copy, key, { ...field, value: clone(item, copies) });
  }
  return copy;
}

labels.set(hex, "hex(value: number | bigint | Uint8Array | { address: bigint }): string");
labels.set(hash, 'hash("crc32" | "md5" | "sha1" | "sha256", data: Uint8Array | string): string');

export const pureGlobals = {
  hex,
  hash,
  TextEncoder,
  TextDecoder,
  atob: (base64: string) => ask("atob", base64),
  btoa: (binary: string) => ask("btoa", binary),
  structuredClone: (value: unknown) => clone(value, new Map()),
};
