import { statSync } from "node:fs";
import { sha256Of } from "../workers/mod.ts";
import { realPath } from "./roots.ts";

interface Known {
  path: string;
  sha256?: string;
  /** An IDA database's own file. */
  database?: string;
}

/** Tells the databases that a person means by a path: its own, earlier builds' and copies'. */
export async function isSameFile(named: string): Promise<(database: Known) => boolean> {
  const path = realPath(named);
  const sha256 = statSync(path, { throwIfNoEntry: false })?.isFile() ? await sha256Of(path) : null;
  return (known) =>
    known.sha256 === sha256 ||
    [known.path, known.database].some((one) => one === path || one === `${path}.i64`);
}
