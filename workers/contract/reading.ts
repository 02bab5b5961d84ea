/** An address as the file declares it: `0x`, lower case, no leading zeros. Safe as a map key. */
export type Hex = string;

/** `end` is exclusive. */
export interface Range {
  start: Hex;
  end: Hex;
}

export type Nothing = Record<never, never>;

export interface FunctionRef {
  address: Hex;
  name: string;
}

export interface EngineFunction extends FunctionRef {
  /** The entry chunk first, then the others in address order. */
  chunks: Range[];
  named: boolean;
  thunk: boolean;
  library: boolean;
  /** True for an import's stub, which is not the program's own code. */
  stub: boolean;
  /** Direct calls, and jumps from other functions. */
  callCount: number;
}

export interface EngineXref {
  from: Hex;
  to: Hex;
  /** A tail call is a `jump` to another function's entry. Fall-through is no xref. */
  kind: "call" | "jump" | "read" | "write" | "offset";
  /** The function around `from`. */
  function: FunctionRef | null;
}

export interface EngineOperand {
  kind: "register" | "immediate" | "memory" | "address";
  text: string;
  size: number;
  /** An unsigned immediate, or the address meant. */
  value: Hex | null;
  stackOffset: number | null;
}

export interface EngineInstruction {
  address: Hex;
  size: number;
  mnemonic: string;
  text: string;
  operands: EngineOperand[];
}

export interface EngineName {
  address: Hex;
  name: string;
  demangled: string | null;
  kind: "function" | "data" | "label" | "import";
}

export interface EngineImport {
  /** The slot. */
  address: Hex;
  name: string;
  module: string | null;
  ordinal: number | null;
  /** Every stub that jumps through the slot, the one that calls use first. */
  stubs: Hex[];
  /** Other addresses that stand for it: further slots, and the engine's own extern address. */
  aliases: Hex[];
}

export interface EngineSegment extends Range {
  name: string;
  permissions: string;
}

export interface EngineHead {
  address: Hex;
  size: number;
  kind: "code" | "data" | "string" | "unknown";
  type: string | null;
  fileOffset: number | null;
}

export interface EngineVariable {
  /** Survives renames: `argument:0`, `stack:-24`, or the engine's own for a register variable. */
  key: string;
  name: string;
  type: string;
  argument: number | null;
  /** From the stack pointer at the function's entry. */
  stackOffset: number | null;
}

/**
 * The reading calls that every engine answers. Lists come in address order. Edits are located with
 * `segments.all`, `imports.all`, `bytes.loaded` and `names.resolve`, so those never re-analyse.
 */
export interface ReadingCalls {
  /** Import stubs included; no padding and no externs. */
  "functions.all"(args: Nothing): EngineFunction[];
  /** The function around each address. */
  "functions.at"(args: { addresses: Hex[] }): (EngineFunction | null)[];
  /** A call does not end a block. `unresolved`: it ends in a jump whose targets are unknown. */
  "functions.blocks"(
    args: { address: Hex },
  ): (Range & { successors: Hex[]; unresolved: boolean })[];
  "functions.signature"(args: { address: Hex }): string;
  "functions.variables"(args: { address: Hex }): EngineVariable[];
  /** Stack slots, found without decompiling. */
  "functions.frame"(
    args: { address: Hex },
  ): { offset: number; size: number; name: string; type: string | null }[];
  /**
   * The constant arguments at each call or tail-call site, found without decompiling: six, or as
   * many as a longer prototype of `callee` has.
   */
  "functions.arguments"(args: { callee: Hex; sites: Hex[] }): (Hex | null)[][];

  /** Instructions that start in the ranges; with `mnemonics`, only those. */
  "instructions.in"(args: { ranges: Range[]; mnemonics?: string[] }): EngineInstruction[];
  /** Instructions that make this value: as an immediate of either sign, a literal or a split load. */
  "instructions.withValue"(args: { ranges: Range[]; value: Hex }): Hex[];
  "instructions.switches"(
    args: { ranges: Range[] },
  ): { address: Hex; cases: { values: number[]; target: Hex }[]; default: Hex | null }[];
  /** Bytes as hex digits. */
  "instructions.assemble"(args: { address: Hex; text: string }): string;

  /** A call through an import's slot leads to the slot. Pointers in data are `offset` xrefs. */
  "xrefs.to"(args: { ranges: Range[] }): EngineXref[];
  "xrefs.from"(args: { ranges: Range[] }): EngineXref[];

  /** Hex digits, as if loaded at the declared base. Throws `unmapped` for the first missing byte. */
  "bytes.read"(args: { address: Hex; size: number; original: boolean }): string;
  /** The ranges whose bytes come from the file: what a search has to read. */
  "bytes.loaded"(args: Nothing): Range[];
  "bytes.fixups"(
    args: { ranges: Range[] },
  ): { address: Hex; size: number; target: Hex | null; type: string }[];

  /** The item around each address; `null` where nothing is mapped. */
  "heads.at"(args: { addresses: Hex[] }): (EngineHead | null)[];

  /** Names from symbols and users, and every function's. Unique within a database. */
  "names.all"(args: Nothing): EngineName[];
  /** The name at exactly each address, generated ones too. */
  "names.at"(args: { addresses: Hex[] }): (string | null)[];
  /** Takes generated names too. */
  "names.resolve"(args: { names: string[] }): (Hex | null)[];
  "names.demangle"(args: { text: string }): string | null;

  "segments.all"(args: Nothing): EngineSegment[];
  "imports.all"(args: Nothing): EngineImport[];
  "entries.all"(args: Nothing): {
    address: Hex;
    name: string;
    kind: "entry" | "export";
    ordinal: number | null;
    forwarder: string | null;
  }[];
}
