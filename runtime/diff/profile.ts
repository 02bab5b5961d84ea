import type { AsyncDatabase, Func, Instruction, Xref } from "../../api-types/mod.ts";
import { describeData } from "./describe_data.ts";

/** What one instruction refers to outside its function: other code, or data that says something. */
export interface Reference {
  /** The instruction's place in its function, padding aside. */
  index: number;
  target: Profile | string;
}

/** What a diff knows of one function. Only `func` and `globals` depend on where things lie. */
export interface Profile {
  func: Func;
  /** Its place in address order. */
  rank: number;
  hash: string;
  references: Reference[];
  /** The variables that it reads and writes, by the instruction's place. */
  globals: Map<number, bigint>;
  /** The functions that it refers to, and those that refer to it. */
  callees: Set<Profile>;
  callers: Set<Profile>;
  /** Its instructions without their operands' details, singly and in twos, with counts. */
  shapes: Map<string, number>;
  /** Its strings, imports and constants. */
  marks: Set<string>;
}

const HASHES_AT_ONCE = 64;
const PADDING = /^(nop|int3)/;

/** Reads every function of a database, in address order. */
export async function readProfiles(db: AsyncDatabase): Promise<Profile[]> {
  const functions = await db.functions.getAll();
  const segments = await db.segments.getAll();
  const xrefs: Xref[][] = [];
  for (const { start, end } of segments) xrefs.push(await db.xrefs.fromEa({ start, end }));
  const outgoing = Map.groupBy(xrefs.flat(), (xref) => xref.from);
  const describe = await describeData(db, segments, outgoing);
  const switches = await db.instructions.getSwitches();

  const profiles = new Map<bigint, Profile>();
  for (let first = 0; first < functions.length; first += HASHES_AT_ONCE) {
    const batch = functions.slice(first, first + HASHES_AT_ONCE);
    const hashes = await Promise.all(batch.map((func) => db.functions.getHash(func.address)));
    batch.forEach((func, index) =>
      profiles.set(func.address, {
        func,
        rank: first + index,
        hash: hashes[index],
        references: [],
        globals: new Map(),
        callees: new Set(),
        callers: new Set(),
        shapes: new Map(),
        marks: new Set(),
      })
    );
  }

  const writable = segments.filter(({ permissions }) => permissions.includes("w"));
  const isVariable = ({ to, kind }: Xref) =>
    (kind === "read" || kind === "write") &&
    writable.some(({ start, end }) => start <= to && to < end);
  const tables = new Map(switches.map((table) => [table.address, table]));
  for (const profile of profiles.values()) {
    const body = await readBody(db, profile.func);
    countShapes(profile, body);
    const places = new Map(body.map((instruction, index) => [instruction.address, index]));
    body.forEach((instruction, index) => {
      const leaving = outgoing.get(instruction.address) ?? [];
      if (leaving.length === 0) markConstants(profile, instruction);
      const xref = leaving.findLast((xref) => !places.has(xref.to));
      const target = xref && (profiles.get(xref.to) ?? describe(xref, instruction));
      // A jump table is data, so the code's hash stays when a case is sent elsewhere.
      const cases = tables.get(instruction.address)?.cases
        .map(({ values, target }) => `${values}>${places.get(target)}`).sort().join(" ");
      if (cases) profile.references.push({ index, target: `switch ${cases}` });
      else if (target) addReference(profile, { index, target });
      else if (xref && isVariable(xref)) profile.globals.set(index, xref.to);
    });
  }
  return [...profiles.values()];
}

/** Entry chunk first, without padding. All of a large program's at once would not fit one result. */
async function readBody(db: AsyncDatabase, { address, chunks }: Func): Promise<Instruction[]> {
  const code = (await db.instructions.getAll(address)).filter((row) => !PADDING.test(row.mnemonic));
  return chunks.flatMap(({ start, end }) =>
    code.filter((row) => start <= row.address && row.address < end)
  );
}

function addReference(profile: Profile, reference: Reference): void {
  const { target } = reference;
  profile.references.push(reference);
  if (typeof target === "string") profile.marks.add(target);
  else {
    profile.callees.add(target);
    target.callers.add(profile);
  }
}

function countShapes({ shapes }: Profile, body: Instruction[]): void {
  let previous = "";
  for (const { mnemonic, operands } of body) {
    const shape = `${mnemonic} ${operands.map((operand) => operand.kind[0]).join("")}`;
    for (const key of [shape, `${previous};${shape}`]) shapes.set(key, (shapes.get(key) ?? 0) + 1);
    previous = shape;
  }
}

function markConstants({ marks }: Profile, { mnemonic, operands }: Instruction): void {
  // A page's address, and the size of a stack frame, say nothing of what the code does.
  if (mnemonic === "adrp" || /^[er]?sp$/i.test(operands[0]?.text)) return;
  for (const { kind, value } of operands) {
    if (kind === "immediate" && value !== null && value > 1n) marks.add(`constant ${value}`);
  }
}
