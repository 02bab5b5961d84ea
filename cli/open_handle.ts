import { DatabaseHandle, formatNotices } from "../runtime/mod.ts";
import type { Values } from "./command.ts";
import { type CELL_FLAGS, handleOptions } from "./flags.ts";
import { ProgressBar } from "./progress_bar.ts";

/** A handle whose analysis is done. Progress and warnings go to standard error. */
export async function openAnalyzed(
  path: string,
  values: Values<typeof CELL_FLAGS>,
  agent = "cli",
): Promise<DatabaseHandle> {
  const handle = await DatabaseHandle.open(path, handleOptions(values, agent));
  try {
    const bar = new ProgressBar(values.verbose);
    const notices = await handle.waitAnalysis({ onProgress: bar.show })
      .finally(() => bar[Symbol.dispose]());
    for (const line of formatNotices({ notices })) console.error(line);
    return handle;
  } catch (error) {
    await handle.close();
    throw error;
  }
}
