import type { Hex, Nothing } from "./reading.ts";

/**
 * Every edit sets one slot to a value, and setting the old value again reverses it. Replay,
 * rollback, undo and proposals rest on that alone. Journals store these shapes: they are a format.
 */
export type Change =
  /** `null`: no symbol or user has named it, so it shows a generated name, if any. */
  | { slot: { kind: "name"; address: Hex }; value: string | null }
  | { slot: { kind: "lineComment"; address: Hex }; value: string | null }
  | { slot: { kind: "functionComment"; address: Hex }; value: string | null }
  | { slot: { kind: "bookmark"; address: Hex }; value: string | null }
  /** `address` is the function and `key` the variable's. `null`: as the engine infers it. */
  | { slot: { kind: "variableName"; address: Hex; key: string }; value: string | null }
  | { slot: { kind: "variableType"; address: Hex; key: string }; value: string | null }
  /** The same for a slot of the stack frame, whose `key` is `stack:<offset>`. */
  | { slot: { kind: "frameName"; address: Hex; key: string }; value: string | null }
  | { slot: { kind: "frameType"; address: Hex; key: string }; value: string | null }
  /** `key` is the type's name; the value is C that both engines parse. */
  | { slot: { kind: "type"; key: string }; value: string | null }
  /** A data type or a prototype that was applied, not inferred. */
  | { slot: { kind: "appliedType"; address: Hex }; value: string | null }
  /** Whether a function starts here. */
  | { slot: { kind: "function"; address: Hex }; value: boolean }
  /** The item that starts here; `null` for none. Only `data` has a type; `code` finds its size. */
  | {
    slot: { kind: "head"; address: Hex };
    value: { kind: "code" | "string" | "data"; type: string | null; size: number | null } | null;
  }
  /** `size` bytes, as hex digits. */
  | { slot: { kind: "bytes"; address: Hex; size: number }; value: string }
  /** `key` is the operand's index. */
  | {
    slot: { kind: "operand"; address: Hex; key: string };
    value: { enum: string | null; radix: number | null } | null;
  }
  | {
    slot: { kind: "segment"; address: Hex };
    value: { name: string; end: Hex; permissions: string } | null;
  };

export type Slot = Change["slot"];
export type SlotValue = Change["value"];

/** How much of a journal a database holds, for an engine that stores edits itself. */
export interface Mark {
  journal: string;
  entry: number;
}

export interface EngineType {
  name: string;
  kind: "struct" | "union" | "enum" | "typedef";
  size: number | null;
  declaration: string;
  /** An enum's members have a `value`. */
  members: { name: string; type: string; offset: number; size: number; value: Hex | null }[];
}

/** How to read a C type from bytes. Sizes and offsets are in bytes, `bits` in bits as declared. */
export type Layout =
  | { kind: "unsigned" | "signed" | "float" | "pointer" | "char"; size: number }
  | { kind: "array"; size: number; count: number; element: Layout }
  | {
    kind: "record";
    size: number;
    members: {
      name: string;
      offset: number;
      bits: { offset: number; size: number } | null;
      layout: Layout;
    }[];
  };

/** Calls that change nothing, but belong with edits. */
export interface EditReadingCalls {
  /** Never starts a re-analysis. */
  "edits.read"(args: { slots: Slot[] }): SlotValue[];
  /**
   * Every slot of these kinds that holds a value: for `name`, symbols too, and for `head` within
   * `ranges`, what the analysis found too.
   */
  "edits.list"(args: { kinds: Slot["kind"][]; ranges?: { start: Hex; end: Hex }[] }): Change[];
  "types.all"(args: Nothing): EngineType[];
  /** The types that `source` declares, each after those that it needs, as `type` slots hold them. */
  "types.parse"(args: { source: string }): { name: string; declaration: string }[];
  "types.layout"(args: { type: string }): Layout;
  /** The bytes that differ from the input file's, as hex digits. */
  "bytes.patches"(args: Nothing): { address: Hex; fileOffset: number | null; bytes: string }[];
}

/** Calls that only the journal's owner makes. */
export interface EditingCalls {
  /**
   * Changes nothing. Throws for a change that cannot be made, with `conflict` for a taken name.
   * Otherwise gives the slot's value now, the new value as a read-back will spell it, and whether
   * setting `old` again would be exact. A change may rest on earlier ones of the batch.
   */
  "edits.prepare"(
    args: { changes: Change[] },
  ): { old: SlotValue; new: SlotValue; exact: boolean }[];
  /**
   * Makes the changes in order, goes on after one that fails, and reads each back. One that needs a
   * re-analysis only notes that: the next dependent read, or `edits.settle`, pays for them all.
   */
  "edits.apply"(
    args: { changes: Change[]; mark: Mark },
  ): { value: SlotValue; error: string | null }[];
  /** Runs any pending re-analysis, and lists those of `slots` whose value does not show after it. */
  "edits.settle"(args: { slots: Slot[] }): { slot: Slot; reason: string }[];
  /** Runs Python with the user's rights. `value` is the `repr` of its last expression. */
  "database.script"(args: { source: string }): { output: string; value: string | null };
}
