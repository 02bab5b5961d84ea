// What the host asks of the checker. The checker keeps nothing between questions, so one serves
// every handle, and killing it loses nothing.

/** A file that a script imports. Its path is relative to the script's folder. */
export interface Module {
  path: string;
  text: string;
}

export interface Source {
  text: string;
  /** Each comes after those that it imports. */
  modules: Module[];
}

export interface Declared {
  name: string;
  /** `fixed` is a `const`, a function, a class or a type. */
  kind: "fixed" | "variable";
  /** Of its statement; -1 for what is hoisted. */
  offset: number;
}

/** As much of earlier cells as this one may need. */
export interface Earlier {
  /** Without a `cell`, a name is `any`. */
  names: { name: string; kind: Declared["kind"]; cell?: number }[];
  /** Each cell's `.d.ts`, by its number. */
  declarations: Record<number, string>;
  /** Fields that cells have assigned, and so perhaps added to some object. */
  fields: string[];
}

export interface Place {
  /** An index into `modules`; left out for the cell's own text. */
  module?: number;
  offset: number;
}

export interface Problem extends Place {
  code: "syntax" | "type";
  length: number;
  message: string;
  /** A name that does not exist, and those that do. `owner` is set for a member of the API. */
  unknown?: { name: string; candidates: string[]; owner?: string };
  /** The method of the API that was called wrongly. */
  method?: string;
}

export interface Compiled {
  problems: Problem[];
  /** The modules' and then the cell's. */
  scripts: string[];
  declared: Declared[];
  /** The cell's `.d.ts`, if it was checked and its types can be written down. */
  declarations?: string;
  fields: string[];
}

export interface Completions {
  /** The offset of the text that a completion replaces, up to the cursor. */
  from: number;
  /** Those that start with that text, ignoring case. `kind` is TypeScript's, such as "method". */
  items: { name: string; kind: string }[];
}

export interface Hover {
  from: number;
  to: number;
  /** The declaration, such as a method's signature. */
  text: string;
  doc: string;
}

interface About {
  source: Source;
  earlier: Earlier;
}

export interface Questions {
  compile(question: About & { check: boolean }): Compiled;
  diagnose(question: About): Problem[];
  isUnfinished(question: { source: Source }): boolean;
  complete(question: About & { offset: number }): Completions;
  hover(question: About & { offset: number }): Hover | null;
  /** Where a line and column of a compiled script, counted from 1, came from. */
  locate(question: { source: Source; script: number; line: number; column: number }): Place | null;
}

export type Question = {
  [K in keyof Questions]: { kind: K; about: Parameters<Questions[K]>[0] };
}[keyof Questions];
