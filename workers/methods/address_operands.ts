// Which parts of an instruction change when the code, or what it refers to, moves.
import type { EngineInstruction, EngineOperand, EngineXref } from "../contract/mod.ts";
import type { Context } from "./context.ts";
import { hasThumb } from "./locations.ts";
import { memoryMap, readLoaded } from "./memory.ts";
import { collect, pause } from "./pacing.ts";
import { isTransfer, xrefsFrom } from "./references.ts";
import { type Span, spanAround, toRange } from "./spans.ts";

export interface AnalysedInstruction extends EngineInstruction {
  xrefs: EngineXref[];
  /** The operands that hold an address, or a part of one. */
  moving: Set<EngineOperand>;
  /** The constant that it loads from a literal pool. */
  literal: bigint | null;
}

export const PAGE_RELATIVE = /^(adrp|auipc|pcalau12i)$/;
const UPPER_HALF = /^(lui|c\.lui|lis|addis|movt|movw)$/;

export function isX86({ info }: Context): boolean {
  return /^(x86|metapc|amd64|i.86)/i.test(info.processor);
}

export async function analyseInstructions(
  context: Context,
  spans: Span[],
): Promise<AnalysedInstruction[]> {
  const ranges = spans.map(toRange);
  const instructions = await context.ask("instructions.in", { ranges });
  const all = await xrefsFrom(context, ranges);
  const bySite = Map.groupBy(all, ({ from }) => from);
  const { segments, mapped } = await memoryMap(context);
  const tables = segments.filter(({ name }) => name.startsWith(".got"));
  const x86 = isX86(context);
  const halves = new Set(x86 ? [] : all.filter((xref) => !isTransfer(xref)).flatMap(halvesOf));

  const analysed = await collect(context, instructions, (instruction): AnalysedInstruction => {
    const { mnemonic, operands } = instruction;
    const xrefs = bySite.get(instruction.address) ?? [];
    const isTarget = ({ value }: EngineOperand) => xrefs.some(({ to }) => to === value);
    const unexplained = xrefs.some((xref) =>
      !isTransfer(xref) && !operands.some(({ value }) => value === xref.to)
    );
    // Position-independent 32-bit code adds the distance to its offset table to its own address.
    const leadsToTable = (value: bigint) =>
      context.info.bitness === 32 && /^(add|addiu|lui)$/.test(mnemonic) &&
      (x86
        ? tables.some(({ start }) =>
          BigInt.asUintN(32, start - BigInt(instruction.address) - value + 1n) <= 1n
        )
        : /^\$?gp$/.test(operands[0].text));

    const moves = (operand: EngineOperand): boolean => {
      if (operand.kind === "register") return false;
      if (operand.kind === "address" || PAGE_RELATIVE.test(mnemonic)) return true;
      if (operand.kind === "memory") {
        return operand.stackOffset === null &&
          (operand.value !== null || unexplained || /\b(gp|pc|rip)\b/.test(operand.text));
      }
      const value = BigInt(operand.value ?? 0);
      if (isTarget(operand) || leadsToTable(value)) return true;
      if (x86) return false;
      return unexplained || (UPPER_HALF.test(mnemonic) && halves.has(BigInt.asUintN(20, value)));
    };
    return { ...instruction, xrefs, moving: new Set(operands.filter(moves)), literal: null };
  });

  for (const instruction of hasThumb(context) ? analysed : []) {
    const pool = instruction.operands.find(({ kind, text }) =>
      kind === "memory" && /\bpc\b/.test(text)
    );
    if (!pool?.value || !instruction.mnemonic.startsWith("ldr")) continue;
    const bytes = await readLoaded(context, BigInt(pool.value), 4);
    if (bytes.length < 4) continue;
    const word = BigInt(new DataView(bytes.buffer).getUint32(0, context.info.endian === "little"));
    const relative = BigInt.asUintN(32, word + BigInt(instruction.address));
    if (!spanAround(mapped, word) && !spanAround(mapped, relative)) instruction.literal = word;
    await pause(context);
  }
  return analysed;
}

/** The immediates that a split load of the target could use. A signed low part carries upwards. */
function halvesOf({ to }: EngineXref): bigint[] {
  const target = BigInt(to);
  return [target & 0xffffn, target >> 16n, (target + 0x8000n) >> 16n, (target + 0x800n) >> 12n];
}
