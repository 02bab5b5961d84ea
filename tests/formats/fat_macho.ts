import { Buffer } from "node:buffer";

const PAGE_BITS = 14;

/** Joins thin Mach-O files, as `lipo -create` does. */
export function fatMachO(slices: Buffer[]): Buffer {
  const page = 1 << PAGE_BITS;
  const header = Buffer.alloc(page);
  header.writeUInt32BE(0xcafebabe, 0);
  header.writeUInt32BE(slices.length, 4);
  const parts = [header];
  slices.forEach((slice, index) => {
    const offset = parts.reduce((sum, part) => sum + part.length, 0);
    [slice.readUInt32LE(4), slice.readUInt32LE(8), offset, slice.length, PAGE_BITS]
      .forEach((field, position) => header.writeUInt32BE(field, 8 + 20 * index + 4 * position));
    parts.push(Buffer.concat([slice], Math.ceil(slice.length / page) * page));
  });
  return Buffer.concat(parts);
}
