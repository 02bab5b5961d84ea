import type { z } from "zod";
import { annotations } from "./annotations.ts";
import { bookmarks } from "./bookmarks.ts";
import { bytes } from "./bytes.ts";
import { comments } from "./comments.ts";
import { database } from "./database.ts";
import { entries } from "./entries.ts";
import { functions } from "./functions.ts";
import { heads } from "./heads.ts";
import { history } from "./history.ts";
import { ida } from "./ida.ts";
import { imports } from "./imports.ts";
import { instructions } from "./instructions.ts";
import type { Method } from "./method.ts";
import { names } from "./names.ts";
import { pseudocode } from "./pseudocode.ts";
import { segments } from "./segments.ts";
import { strings } from "./strings.ts";
import { types } from "./types.ts";
import { xrefs } from "./xrefs.ts";

const declared = {
  ...functions,
  ...instructions,
  ...pseudocode,
  ...xrefs,
  ...bytes,
  ...heads,
  ...strings,
  ...names,
  ...segments,
  ...imports,
  ...entries,
  ...comments,
  ...bookmarks,
  ...types,
  ...history,
  ...database,
  ...annotations,
  ...ida,
};

type Declared = typeof declared;

export const methods: ReadonlyMap<string, Method> = new Map(Object.entries(declared));

export type MethodName = keyof Declared;
export type HostMethodName = {
  [K in MethodName]: Declared[K] extends { runs: "host" } ? K : never;
}[MethodName];
export type WorkerMethodName = Exclude<MethodName, HostMethodName>;

/** A method's decoded arguments, by name. */
export type Arguments<K extends MethodName> = z.output<z.ZodObject<Declared[K]["parameters"]>>;
/** A method's result as it crosses a wire. */
export type WireResult<K extends MethodName> = z.input<Declared[K]["returns"]>;

export function isMethodName(name: string): name is MethodName {
  return methods.has(name);
}

/** A method's name as a cell writes it. */
export function qualifiedName(name: string): string {
  return name.startsWith("ida.") ? name : `db.${name}`;
}
