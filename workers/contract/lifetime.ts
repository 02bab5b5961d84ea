import type { Mark } from "./editing.ts";
import type { Hex, Nothing } from "./reading.ts";

export interface EngineOpenArguments {
  /** Absolute, with links resolved. */
  path: string;
  load: {
    processor?: string;
    fileType?: string;
    imageBase?: Hex;
    entryPoint?: Hex;
    slice?: string;
  };
  /** This database's own folder, for checkpoints and caches. */
  directory: string;
  /** IDA only: where it is installed, and the `.i64` to make instead of one beside the input. */
  idaDir: string | null;
  outputDatabase: string | null;
}

export interface EngineInfo {
  format: string;
  processor: string;
  bitness: number;
  endian: "little" | "big";
  imageBase: Hex;
  entryPoint: Hex | null;
  engineVersion: string;
  /** The input's, where the engine knows better than the opened file: an `.i64` is not its input. */
  input: { sha256: string; size: number } | null;
  /** One line each: a damaged file, or where a crash's leftovers are kept. */
  warnings: string[];
  /** `null` where the engine stores no edits, or holds none of ours. */
  mark: Mark | null;
  /** IDA only: who serves the database, and whether it went back to its last save after a crash. */
  instance: { pid: number; gui: boolean; recovered: boolean; database: string } | null;
}

export interface LifetimeCalls {
  /** Loads and analyses, or reads the checkpoint. Reports progress. Throws `open_failed`. */
  "database.open"(args: EngineOpenArguments): EngineInfo;
  /** Writes a checkpoint, if anything has changed since the last. */
  "database.save"(args: Nothing): null;
}
