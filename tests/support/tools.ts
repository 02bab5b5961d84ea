import { fileURLToPath } from "node:url";
import { pythonEnvironment } from "../../workers/mod.ts";

/** An interpreter that has ruff and pyright as modules, installed on first use. */
export function toolsPython(): Promise<string> {
  const requirements = fileURLToPath(new URL("../requirements.txt", import.meta.url));
  return pythonEnvironment("tools", requirements, { progress: console.error });
}
