// Expected values must not come from the engine, and a user's machine may have no `nm`.

/** One defined symbol. Only ELF records sizes. */
export interface FixtureSymbol {
  name: string;
  address: bigint;
  size: number | null;
  kind: "function" | "data";
}

/** The symbol table of an ELF, PE or thin 64-bit Mach-O file, in address order, with C's names. */
export function readSymbols(file: Uint8Array): FixtureSymbol[] {
  const read = file[0] === 0x7f ? elfSymbols : file[0] === 0x4d ? peSymbols : machOSymbols;
  return read(new DataView(file.buffer, file.byteOffset, file.length), file)
    .sort((a, b) => Number(a.address - b.address));
}

function textAt(file: Uint8Array, start: number, limit = Infinity): string {
  return new TextDecoder().decode(
    file.subarray(start, Math.min(file.indexOf(0, start), start + limit)),
  );
}

function elfSymbols(view: DataView, file: Uint8Array): FixtureSymbol[] {
  const wide = file[4] === 2;
  const little = file[5] === 1;
  const u16 = (at: number) => view.getUint16(at, little);
  const u32 = (at: number) => view.getUint32(at, little);
  const word = (at: number) => wide ? view.getBigUint64(at, little) : BigInt(u32(at));
  const sections = Array.from({ length: u16(wide ? 60 : 48) }, (_, index) => {
    const at = Number(word(wide ? 40 : 32)) + index * (wide ? 64 : 40);
    return {
      isSymbolTable: u32(at + 4) === 2,
      offset: Number(word(at + (wide ? 24 : 16))),
      size: Number(word(at + (wide ? 32 : 20))),
      link: u32(at + (wide ? 40 : 24)),
    };
  });
  const table = sections.find((section) => section.isSymbolTable);
  if (!table) return [];
  const isArm = u16(18) === 40;
  const symbols: FixtureSymbol[] = [];
  for (let at = table.offset; at < table.offset + table.size; at += wide ? 24 : 16) {
    const type = file[at + (wide ? 4 : 12)] & 15;
    if ((type !== 1 && type !== 2) || u16(at + (wide ? 6 : 14)) === 0) continue;
    const value = word(at + (wide ? 8 : 4));
    symbols.push({
      name: textAt(file, sections[table.link].offset + u32(at)),
      // The low bit of a Thumb function's value is no part of its address.
      address: isArm && type === 2 ? value & ~1n : value,
      size: Number(word(at + (wide ? 16 : 8))),
      kind: type === 2 ? "function" : "data",
    });
  }
  return symbols;
}

function peSymbols(view: DataView, file: Uint8Array): FixtureSymbol[] {
  const u16 = (at: number) => view.getUint16(at, true);
  const u32 = (at: number) => view.getUint32(at, true);
  const header = u32(0x3c) + 4;
  const wide = u16(header + 20) === 0x20b;
  const base = wide ? view.getBigUint64(header + 44, true) : BigInt(u32(header + 48));
  const sections = header + 20 + u16(header + 16);
  const end = u32(header + 8) + u32(header + 12) * 18;
  const symbols: FixtureSymbol[] = [];
  for (let at = u32(header + 8); at < end; at += 18 * (1 + file[at + 17])) {
    const number = view.getInt16(at + 12, true);
    const name = u32(at) === 0 ? textAt(file, end + u32(at + 4)) : textAt(file, at, 8);
    if (number <= 0 || name.startsWith(".")) continue;
    symbols.push({
      name: wide ? name : name.replace(/^_/, ""),
      address: base + BigInt(u32(sections + (number - 1) * 40 + 12) + u32(at + 8)),
      size: null,
      kind: u16(at + 14) === 0x20 ? "function" : "data",
    });
  }
  return symbols;
}

function machOSymbols(view: DataView, file: Uint8Array): FixtureSymbol[] {
  const u32 = (at: number) => view.getUint32(at, true);
  let command = 32;
  while (u32(command) !== 2) command += u32(command + 4);
  const symbols: FixtureSymbol[] = [];
  for (let index = 0; index < u32(command + 12); index++) {
    const at = u32(command + 8) + index * 16;
    const name = textAt(file, u32(command + 16) + u32(at)).replace(/^_/, "");
    if ((file[at + 4] & 0xee) !== 0x0e || name === "_mh_execute_header") continue;
    const kind = file[at + 5] === 1 ? "function" : "data";
    symbols.push({ name, address: view.getBigUint64(at + 8, true), size: null, kind });
  }
  return symbols;
}
