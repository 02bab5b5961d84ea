import { decodeResult, type Decoding, encodeArguments } from "../../api-types/mod.ts";
import type { MethodEntry } from "../frames.ts";
import { CellError } from "./cell_error.ts";
import { request } from "./host_line.ts";
import { labels } from "./print_inline.ts";

class Itself {
  constructor(row: object) {
    return row;
  }
}

/** Marks a row with its database in a private field: a WeakMap of a million rows is far slower. */
class Origin extends Itself {
  #database = "";

  static mark(row: object, database: string): void {
    (#database in row ? row : new Origin(row)).#database = database;
  }

  static of(row: object): string | undefined {
    return #database in row ? row.#database : undefined;
  }
}

const facades = new Map<string, object>();
const databaseIds = new WeakMap<object, string>();

function markAll(value: unknown, database: string): void {
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) Origin.mark(value, database);
  for (const [key, part] of Object.entries(value)) {
    if (key !== "old" && typeof part === "object") markAll(part, database);
  }
}

function encode(name: string, database: string, args: unknown[]): unknown[] {
  // Annotations are made to be carried from one database to another.
  const isPortable = name === "applyAnnotations" || name.startsWith("ida.");
  try {
    return encodeArguments(args, (value) => {
      if (isPortable || (Origin.of(value) ?? database) === database) return databaseIds.get(value);
      throw new TypeError(
        "This row came from another database, where its address means something else. Pass its name or its address.",
      );
    });
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new CellError("invalid_argument", `${name}: ${error.message}`);
  }
}

function call(methods: MethodEntry[], entry: MethodEntry, database: string, args: unknown[]) {
  const { name, shape } = entry;
  const decoding: Decoding = {
    database: (id) => databaseFacade(methods, id),
    functions: new Map(),
    row: (row) => Origin.mark(row, database),
  };
  const leading: unknown[] = [];
  const wire = request({ database, method: name, args: encode(name, database, args) }, (rows) => {
    const decoded = decodeResult(shape, rows, decoding);
    if (Array.isArray(decoded)) { for (const row of decoded) leading.push(row); }
  });
  const result = decodeResult(shape, wire, decoding);
  if (name === "diff") {
    const { changed, same, added } = Object(result);
    markAll([changed, same, added], databaseIds.get(Object(args[0])) ?? database);
  }
  if (result === null && entry.signature.endsWith(": void")) return undefined;
  return leading.length > 0 ? leading.concat(result) : result;
}

/** An object with those of `methods` that are named `prefix` and one more word. */
function namespace(methods: MethodEntry[], prefix: string, database: () => string) {
  const members: Record<string, object> = {};
  const signatures: string[] = [];
  for (const entry of methods) {
    const member = entry.name.slice(prefix.length);
    if (!entry.name.startsWith(prefix) || member.includes(".")) continue;
    members[member] = (...args: unknown[]) => call(methods, entry, database(), args);
    labels.set(members[member], entry.signature);
    signatures.push(entry.signature);
  }
  labels.set(members, signatures.join("\n"));
  return members;
}

/** The `db` of one database. Two with the same id are the same object. */
export function databaseFacade(methods: MethodEntry[], id: string): object {
  const known = facades.get(id);
  if (known) return known;
  const facade = namespace(methods, "", () => id);
  for (const group of new Set(methods.map(({ name }) => name.match(/^(\w+)\./)?.[1]))) {
    if (!group || group === "ida") continue;
    facade[group] = Object.freeze(namespace(methods, `${group}.`, () => id));
  }
  labels.set(facade, `Database {${Object.keys(facade).sort().join(", ")}}`);
  facades.set(id, Object.freeze(facade));
  databaseIds.set(facade, id);
  return facade;
}

export function idaFacade(methods: MethodEntry[], currentDatabase: () => string): object {
  return Object.freeze(namespace(methods, "ida.", currentDatabase));
}
