// Steps that several of the peer's routes share.
import type { Project } from "../peer.ts";

/** It lists padding as functions. A careful model would skip what no compiler starts there. */
function isAligned(address: string): boolean {
  return BigInt(address) % 16n === 0n;
}

/** Its xrefs hold no calls, so the whole call graph is the only way to a function's callers. */
export async function callersByCallee(project: Project) {
  const { nodes, edges } = await project.ask("get_callgraph");
  const called = new Set(edges.map(({ to }) => to));
  const real = edges.filter(({ from }) => isAligned(from) || called.has(from));
  const byCallee = Map.groupBy(real, ({ to }) => to);
  const callersOf = (
    address: string,
  ) => [...new Set(byCallee.get(address)?.map(({ from }) => from))];
  return { nodes, callersOf };
}

/** angr puts the stand-ins of imports at the next megabyte after the file. */
export function isOwn(project: Project, row: { address: string; is_plt: boolean }): boolean {
  return !row.is_plt && BigInt(row.address) - project.slide < 0x100000n;
}

/** The program's own functions, in address order. */
export async function ownFunctions(project: Project): Promise<string[]> {
  const { functions } = await project.ask("list_functions", { filter_plt: false });
  return functions.filter((row) => isOwn(project, row)).map((row) => row.address).filter(isAligned);
}

export async function decompile(project: Project, address: string): Promise<string> {
  return (await project.ask("decompile_function", { address })).code;
}

/** One call after another, as a model makes them. */
export async function each<T, U>(items: T[], ask: (item: T) => Promise<U>): Promise<U[]> {
  const results: U[] = [];
  for (const item of items) results.push(await ask(item));
  return results;
}
