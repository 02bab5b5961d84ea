import vm from "node:vm";

export type Kernel = typeof import("./context/kernel.ts");

/** Makes an empty context and evaluates the kernel in it. */
export async function loadContext(
  sources: Record<string, string>,
): Promise<{ context: vm.Context; kernel: Kernel }> {
  // An ordinary context is 190 times slower on globals, and without `afterEvaluate` a timeout
  // misses a loop that follows an `await`.
  const context = vm.createContext(vm.constants.DONT_CONTEXTIFY, {
    microtaskMode: "afterEvaluate",
    codeGeneration: { strings: false, wasm: false },
  });
  // A cell's variables are globals, and one may well be called `Map`.
  const builtIns = Object.getOwnPropertyNames(context).filter((name) =>
    /^[A-Z][a-z]|JSON/.test(name)
  );
  const prelude = `const {${builtIns}} = globalThis;`;
  const modules = new Map<string, vm.SourceTextModule>();
  const load = (identifier: string) =>
    modules.getOrInsertComputed(
      identifier,
      () => new vm.SourceTextModule(prelude + sources[identifier], { context }),
    );
  const root = load("./kernel.ts");
  await root.link(load);
  // It has run when this returns. Its promise would wait on the context's own microtask queue.
  void root.evaluate();
  vm.runInContext("let $idacodeTurns = 0;", context);
  return { context, kernel: Object(root.namespace) };
}
