import { isDeepStrictEqual } from "node:util";
import type { Change, Slot, SlotValue } from "../contract/mod.ts";
import type { Edit, SkippedEdit } from "../protocol.ts";

/** One slot going from one value to another, by a call of `method`. */
export interface SlotChange {
  method: string;
  slot: Slot;
  old: SlotValue;
  new: SlotValue;
}

/** A value that was read from a slot, or prepared for it, fits it. */
export function toChange(slot: Slot, value: SlotValue): Change {
  return { slot, value } as Change;
}

export function reversed<T extends SlotChange>(changes: T[]): T[] {
  return changes.map((change) => ({ ...change, old: change.new, new: change.old })).reverse();
}

export const sameValue: (a: SlotValue, b: SlotValue) => boolean = isDeepStrictEqual;

export function changesLayout({ kind }: Slot): boolean {
  return ["bytes", "function", "head", "segment", "appliedType"].includes(kind);
}

/** The slot in the API's terms. */
export function toEdit({ method, slot, old, new: value }: SlotChange): Edit {
  const address = "address" in slot ? slot.address : null;
  return { method, address, ...("key" in slot && { key: slot.key }), old, new: value };
}

export function toSkipped(change: SlotChange, reason: string): SkippedEdit {
  return { method: change.method, address: toEdit(change).address, reason };
}

export function describeSlot(slot: Slot): string {
  const words = slot.kind.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return [words, "key" in slot && slot.key, "address" in slot && `at ${slot.address}`]
    .filter(Boolean).join(" ");
}

/** Equal for the same slot. */
export function slotKey(slot: Slot): string {
  return describeSlot(slot) + ("size" in slot ? `+${slot.size}` : "");
}

/**
 * Splits changes into runs in which none can alter the slot of another, so that each run can be
 * read in one engine call and written in one more.
 */
export function independentRuns<T extends SlotChange>(changes: T[]): T[][] {
  const runs: T[][] = [];
  let keys = new Set<string>();
  let spans: [bigint, bigint][] = [];
  let shape = "";
  for (const change of changes) {
    const { slot } = change;
    const span: [bigint, bigint] | null = slot.kind === "bytes"
      ? [BigInt(slot.address), BigInt(slot.address) + BigInt(slot.size)]
      : null;
    const overlaps = span && spans.some(([start, end]) => span[0] < end && start < span[1]);
    // A function, head or segment decides what the slots inside it hold, and heads overlap.
    const kind = changesLayout(slot) ? slot.kind : "annotation";
    if (kind !== shape || kind === "head" || overlaps || keys.has(slotKey(slot))) {
      runs.push([]);
      [keys, spans, shape] = [new Set(), [], kind];
    }
    runs[runs.length - 1].push(change);
    keys.add(slotKey(slot));
    if (span) spans.push(span);
  }
  return runs;
}
