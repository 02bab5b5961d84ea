// The sandbox process. It has no permissions, and runs each cell in a context that has no `Deno`.
import { Buffer } from "node:buffer";
import process from "node:process";
import { setImmediate } from "node:timers/promises";
import vm from "node:vm";
import { readLine, writeLine } from "./blocking_stdio.ts";
import type { Bridge, Service } from "./context/bridge.ts";
import type { HostFrame, RunFrame } from "./frames.ts";
import { type Kernel, loadContext } from "./load_context.ts";

const services: Record<Service, (...args: string[]) => string> = {
  send: (line) => (writeLine(line), ""),
  receive: readLine,
  hash(algorithm, digits) {
    const bytes = Buffer.from(digits, "hex");
    return algorithm === "crc32"
      ? process.getBuiltinModule("node:zlib").crc32(bytes).toString(16).padStart(8, "0")
      : process.getBuiltinModule("node:crypto").hash(algorithm, bytes);
  },
  encode: (text) => Buffer.from(text).toString("hex"),
  decode: (encoding, options, digits) =>
    new TextDecoder(encoding, JSON.parse(options)).decode(Buffer.from(digits, "hex")),
  atob: (base64) => atob(base64),
  btoa: (binary) => btoa(binary),
};

const bridge: Bridge = (service, ...args) => {
  try {
    return `+${services[service](...args)}`;
  } catch (error) {
    return `-${service}: ${error instanceof Error ? error.message : error}`;
  }
};

/** The checker refuses `import()`. Should one slip by, it must not fail with an outer error. */
function importModuleDynamically(): never {
  throw "A cell cannot import modules.";
}

let context: vm.Context;
let kernel: Kernel;
const finish = new vm.Script("$idacode.finish()");

async function run({ cell, scripts, timeoutMilliseconds }: RunFrame): Promise<void> {
  const deadline = performance.now() + timeoutMilliseconds;
  const evaluate = (script: vm.Script) =>
    void script.runInContext(context, {
      timeout: timeoutMilliseconds
        ? Math.max(Math.ceil(deadline - performance.now()), 100)
        : undefined,
      displayErrors: false,
    });
  kernel.begin(JSON.stringify(cell));
  let compiled: vm.Script[];
  try {
    compiled = scripts.map((code, index) =>
      new vm.Script(code, { filename: `cell-${cell.id}-${index}`, importModuleDynamically })
    );
  } catch (error) {
    return kernel.abandon("syntax", error instanceof Error ? error.message : String(error));
  }
  try {
    compiled.forEach(evaluate);
    // Rejections that nothing handled are announced between turns of the event loop.
    await setImmediate();
    evaluate(finish);
  } catch {
    // What was thrown may be the cell's own, whose getters would run here without a time limit.
    if (timeoutMilliseconds && performance.now() >= deadline - 5) kernel.abandon("timeout", "");
    else {kernel.abandon(
        "thrown",
        "The cell redefines a built-in that cannot be, or throws a value that cannot be printed.",
      );}
  }
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (!(event.promise instanceof Promise)) kernel.rejected(event.reason);
});

while (true) {
  const line = readLine();
  // Anything else is what remains of the replies to an interrupted call.
  if (!/^\{"(setup|run)":/.test(line)) continue;
  const frame: HostFrame = JSON.parse(line);
  if ("run" in frame) await run(frame.run);
  if ("setup" in frame) {
    ({ context, kernel } = await loadContext(frame.setup.modules));
    kernel.install(bridge, JSON.stringify(frame.setup.methods));
    writeLine("{}");
  }
}
