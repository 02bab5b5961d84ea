import { stripTypeScriptTypes } from "node:module";
import vm from "node:vm";
import bridge from "./context/bridge.ts" with { type: "text" };
import cellError from "./context/cell_error.ts" with { type: "text" };
import colors from "./context/colors.ts" with { type: "text" };
import cellConsole from "./context/console.ts" with { type: "text" };
import escapeControls from "./context/escape_controls.ts" with { type: "text" };
import facade from "./context/facade.ts" with { type: "text" };
import hostLine from "./context/host_line.ts" with { type: "text" };
import kernel from "./context/kernel.ts" with { type: "text" };
import printInline from "./context/print_inline.ts" with { type: "text" };
import printTable from "./context/print_table.ts" with { type: "text" };
import printValue from "./context/print_value.ts" with { type: "text" };
import pureGlobals from "./context/pure_globals.ts" with { type: "text" };
import valueForms from "./context/value_forms.ts" with { type: "text" };

export type Kernel = typeof import("./context/kernel.ts");

const sources = new Map(
  Object.entries({
    "./bridge.ts": bridge,
    "./cell_error.ts": cellError,
    "./colors.ts": colors,
    "./console.ts": cellConsole,
    "./escape_controls.ts": escapeControls,
    "./facade.ts": facade,
    "./host_line.ts": hostLine,
    "./kernel.ts": kernel,
    "./print_inline.ts": printInline,
    "./print_table.ts": printTable,
    "./print_value.ts": printValue,
    "./pure_globals.ts": pureGlobals,
    "./value_forms.ts": valueForms,
  }).map(([specifier, source]) => [specifier, stripTypeScriptTypes(source)]),
);

/** Makes an empty context and evaluates `context/` in it. `codec` stands for `api-types`. */
export async function loadContext(codec: string): Promise<{ context: vm.Context; kernel: Kernel }> {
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
      () => new vm.SourceTextModule(prelude + (sources.get(identifier) ?? codec), { context }),
    );
  const root = load("./kernel.ts");
  await root.link(load);
  // It has run when this returns. Its promise would wait on the context's own microtask queue.
  void root.evaluate();
  vm.runInContext("let $idacodeTurns = 0;", context);
  return { context, kernel: Object(root.namespace) };
}
