import assert from "node:assert/strict";
import type { AsyncDatabase, DatabaseHandle, ErrorCode } from "../runtime/mod.ts";
import type { SubjectName } from "./subjects.ts";
import type { Truth } from "./truth.ts";

/** One open file, and what is known of it without an engine. */
export interface Trial {
  subject: SubjectName;
  db: AsyncDatabase;
  handle: DatabaseHandle;
  path: string;
  truth: Truth;
  /** A symbol's address in the unstripped build. */
  at(name: string): bigint;
  /** A folder that exports may go to. */
  folder: string;
  /** Runs one cell, as an agent would, and gives its value as JSON. Throws the cell's error. */
  cell(code: string): Promise<unknown>;
  /** Builds another subject. */
  locate(subject: SubjectName): Promise<Truth>;
  /** Opens another subject through `ida.open`. */
  open(subject: SubjectName): Promise<{ db: AsyncDatabase; truth: Truth }>;
}

/** A promise of the API. Cases that edit share a copy, so each keeps to functions of its own. */
export interface Case {
  name: string;
  on: readonly SubjectName[];
  /** Throws to fail. What it returns is a measured figure, for the report. */
  run(trial: Trial): Promise<string | void>;
}

/** Thrown where the machine lacks what gives a case its expected values. */
export class Skip extends Error {}

export function hex(value: bigint): string {
  return `0x${value.toString(16)}`;
}

export function isWithin(address: bigint, ...ranges: { start: bigint; end: bigint }[]): boolean {
  return ranges.some(({ start, end }) => start <= address && address < end);
}

export function ascending(a: bigint, b: bigint): number {
  return Number(a - b);
}

export async function assertRefused(call: Promise<unknown>, code: ErrorCode, message = /./) {
  await assert.rejects(call, { code, message });
}

/** Fails with the first few faults, which is enough to find each again. */
export function assertNone(what: string, faults: (bigint | string)[], allowed = 0): void {
  const shown = faults.slice(0, 8).map((fault) => typeof fault === "string" ? fault : hex(fault));
  assert(faults.length <= allowed, `${faults.length} ${what}: ${shown.join(", ")}`);
}

export function present<T>(value: T | null | undefined, what: string): T {
  assert(value !== null && value !== undefined, `There is no ${what}.`);
  return value;
}

/** No subject maps it. */
export const UNMAPPED = 0x7654_3210_0000n;
