// What is known of a binary without any engine.
import { Buffer } from "node:buffer";
import { IdacodeError } from "../../runtime/mod.ts";

interface Range {
  start: bigint;
  end: bigint;
}

interface Section extends Range {
  name: string;
  fileOffset: number | null;
}

interface Line {
  address: bigint;
  operands: string;
  flow: string | null;
  target: bigint | null;
  label: string | null;
  data: bigint | null;
}

/** The fixtures and the readers of binutils. The command line passes `conformance/mod.ts`. */
export interface Sources<S extends Section = Section> {
  buildFixture(
    source: string,
    options?: { flags: string[]; label: string },
  ): Promise<{ path: string; address(name: string): bigint }>;
  loggedNames(): string[];
  xorSecrets(): { text: string }[];
  readEntryPoint(path: string): Promise<bigint>;
  readSections(path: string): Promise<S[]>;
  readListing(path: string, sections: S[]): Promise<Line[]>;
  readUnwindRanges(path: string): Promise<Range[]>;
}

/** A binary as `objdump` and `readelf` show it. A function is a range of its unwind table. */
export class Program {
  private constructor(
    readonly path: string,
    readonly entryPoint: bigint,
    readonly lines: Line[],
    readonly functions: Range[],
    private readonly sections: Section[],
    private readonly bytes: Buffer,
  ) {}

  static async read(path: string, sources: Sources): Promise<Program> {
    const sections = await sources.readSections(path);
    const text = sections.filter(({ name }) => name === ".text");
    return new Program(
      path,
      await sources.readEntryPoint(path),
      await sources.readListing(path, sections),
      (await sources.readUnwindRanges(path)).filter(({ start }) => around(text, start)),
      sections,
      Buffer.from(await Deno.readFile(path)),
    );
  }

  /** The functions around these instructions, each once. */
  functionsOf(lines: Line[]): bigint[] {
    return [
      ...new Set(lines.flatMap(({ address }) => around(this.functions, address)?.start ?? [])),
    ];
  }

  /** The functions that call this one, or jump to it from outside. */
  callersOf(start: bigint): bigint[] {
    return this.functionsOf(
      this.lines.filter(({ address, flow, target }) =>
        target === start && (flow === "call" || around(this.functions, address)?.start !== start)
      ),
    );
  }

  /** Where the first string that holds the phrase starts. */
  findString(phrase: string): bigint {
    const found = this.bytes.indexOf(phrase);
    const offset = this.bytes.lastIndexOf(0, found) + 1;
    const section = this.sections.findLast(({ fileOffset }) => (fileOffset ?? Infinity) <= offset);
    if (found >= 0 && section?.fileOffset) {
      return section.start + BigInt(offset - section.fileOffset);
    }
    throw new IdacodeError("unsupported", `The tasks need a ${this.path} that holds "${phrase}".`);
  }

  /** The string that each call of an import is given first, from the last write of `rdi`. */
  firstArguments(name: string): string[] {
    return this.lines.flatMap(({ label, flow }, index) => {
      if (label !== name || flow === null) return [];
      const address = this.lines.slice(0, index)
        .findLast(({ operands }) => /^[re]di,/.test(operands))?.data;
      const section = address ? around(this.sections, address) : undefined;
      if (!address || !section?.fileOffset) return [];
      const offset = section.fileOffset + Number(address - section.start);
      return this.bytes.toString("utf8", offset, this.bytes.indexOf(0, offset));
    });
  }
}

function around<T extends Range>(ranges: T[], address: bigint): T | undefined {
  return ranges.find(({ start, end }) => start <= address && address < end);
}
