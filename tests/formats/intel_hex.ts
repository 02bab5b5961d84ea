function record(type: number, offset: number, data: Iterable<number>): string {
  const bytes = [...data];
  const fields = [bytes.length, offset >> 8, offset & 0xff, type, ...bytes];
  const checksum = -fields.reduce((sum, byte) => sum + byte) & 0xff;
  return `:${Uint8Array.from([...fields, checksum]).toHex().toUpperCase()}`;
}

/** The lines of an Intel HEX file for less than 64 KB at a multiple of that. */
export function intelHex(base: number, image: Uint8Array): string[] {
  const lines = [record(4, 0, [base >>> 24, base >>> 16 & 0xff])];
  for (let at = 0; at < image.length; at += 16) lines.push(record(0, at, image.slice(at, at + 16)));
  return [...lines, record(1, 0, [])];
}
