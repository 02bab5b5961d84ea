import type { Implementations } from "./implementation.ts";

export const database: Implementations<"metadata"> = {
  metadata({ file, info, engine }) {
    const { sha256, size } = info.input ?? file;
    const { format, processor, bitness, endian, imageBase, entryPoint, engineVersion } = info;
    return Promise.resolve({
      path: file.path,
      sha256,
      size,
      format,
      processor,
      bitness,
      endian,
      imageBase,
      entryPoint,
      engine,
      engineVersion,
    });
  },
};
