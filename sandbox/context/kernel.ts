// Runs cells inside the context. This folder's modules are evaluated there, so every object that a
// cell can touch is the context's own: an outer one would lead to `Deno` by its constructor.
import type { ErrorCode } from "../../api-types/mod.ts";
import type { CellSettings, Failure, MethodEntry, Outcome } from "../frames.ts";
import { type Bridge, connect } from "./bridge.ts";
import { CellError } from "./cell_error.ts";
import { painted, plain } from "./colors.ts";
import { cellConsole, type Log } from "./console.ts";
import { databaseFacade, idaFacade } from "./facade.ts";
import { boundedJson, request, send } from "./host_line.ts";
import { hexOf, printInline } from "./print_inline.ts";
import { printValue } from "./print_value.ts";
import { pureGlobals } from "./pure_globals.ts";
import { jsonForm, typedForm } from "./value_forms.ts";

/** What a transformed cell or module is given. */
interface Scope {
  /** The offset of the top-level statement that is running. */
  at: number;
  exports: object;
  modules: object[];
}

type Body = (scope: Scope) => Promise<unknown>;

interface Cell extends CellSettings, Log {
  scope: Scope;
  moduleBodies: Body[];
  ended?: { value: unknown } | { thrown: unknown };
  strayRejection?: { thrown: unknown };
  stop?: unknown;
}

const POLL_MILLISECONDS = 50;
const TURNS_PER_POLL = 200;
const { now } = Date;
const { parse } = JSON;

let methods: MethodEntry[];
let cell: Cell;
let polledAt = 0;

/** Loops call this every so many turns, so that a cancel ends them without ending the process. */
function poll(): number {
  if (cell.stop) throw cell.stop;
  if (now() - polledAt < POLL_MILLISECONDS) return TURNS_PER_POLL;
  try {
    request();
  } catch (error) {
    if (error instanceof CellError) cell.stop = error;
    throw error;
  }
  polledAt = now();
  return TURNS_PER_POLL;
}

function run(body: Body): void {
  const running = cell;
  (async () => {
    try {
      const { modules } = running.scope;
      for (const [index, load] of running.moduleBodies.entries()) {
        await load({ at: 0, exports: modules[index], modules });
      }
      running.ended = { value: await body(running.scope) };
    } catch (thrown) {
      running.ended = { thrown };
    }
  })();
}

function addModule(body: Body): void {
  cell.moduleBodies.push(body);
  cell.scope.modules.push({});
}

function failureOf(thrown: unknown): Failure {
  if (!(thrown instanceof Error)) {
    const text = printInline(thrown, cell.maxText, { paint: plain, parents: [] });
    return { code: "thrown", message: `Uncaught ${text}`, stack: "" };
  }
  const isTooLarge = thrown instanceof RangeError &&
    /^(Invalid string length|Array buffer allocation failed|\w+ maximum size exceeded)/
      .test(thrown.message);
  let code: ErrorCode = isTooLarge ? "too_large" : "thrown";
  if (thrown instanceof CellError) code = thrown.code;
  const message = thrown instanceof CellError ? thrown.message : String(thrown);
  return { code, message, stack: String(thrown.stack).slice(-20_000) };
}

function outcome(): Outcome {
  const { ended, strayRejection } = cell;
  if (ended && "thrown" in ended) return { failure: failureOf(ended.thrown) };
  // Work that failed unawaited must not pass for done, or its edits would be kept.
  if (strayRejection) return { failure: failureOf(strayRejection.thrown) };
  if (!ended) {
    const message = "The cell waits for a promise that nothing can settle. There are no timers.";
    return { failure: { code: "thrown", message, stack: "" } };
  }
  const { value } = ended;
  if (value === undefined) return {};
  Reflect.set(globalThis, "_", value);
  return {
    ...printValue(value, cell.maxText, cell.paint),
    json: cell.json ? boundedJson(jsonForm(value), "The value") : undefined,
    typed: cell.typed ? boundedJson(typedForm(value), "The value") : undefined,
  };
}

function report(result: Outcome): void {
  const { id, scope, ended } = cell;
  const reached = ended && "value" in ended ? scope.at + 1 : scope.at;
  send({ done: { ...result, cell: id, reached } });
  cell.ended = undefined;
}

function finish(): void {
  try {
    report(outcome());
  } catch (thrown) {
    report({ failure: failureOf(thrown) });
  }
}

/** Reports a cell that the process cut short, without touching any value of the cell's. */
export function abandon(code: ErrorCode, message: string): void {
  cell.stop = new CellError(code, message);
  report({ failure: { code, message, stack: "" } });
}

export function rejected(thrown: unknown): void {
  cell.strayRejection ??= { thrown };
}

export function begin(settingsJson: string): void {
  const settings: CellSettings = parse(settingsJson);
  cell = {
    ...settings,
    room: settings.maxOutput,
    paint: settings.color ? painted : plain,

    scope: { at: -1, exports: {}, modules: [] },
    moduleBodies: [],
  };
  polledAt = now();
}

function fix(owner: object, name: string, property: PropertyDescriptor): void {
  Object.defineProperty(owner, name, { ...property, configurable: false });
}

export function install(bridge: Bridge, methodsJson: string): void {
  connect(bridge);
  methods = parse(methodsJson);
  // These get round the heap limit, or run code between cells.
  const removed =
    "SharedArrayBuffer WebAssembly Atomics WeakRef FinalizationRegistry queueMicrotask";
  for (const name of removed.split(" ")) Reflect.deleteProperty(globalThis, name);
  // Deno would call this hook with call sites made in the outer realm.
  fix(Error, "prepareStackTrace", { value: undefined, writable: false });
  fix(globalThis, "Error", { value: Error, writable: false });
  Reflect.set(Error, "stackTraceLimit", 50);

  fix(globalThis, "$idacode", { value: Object.freeze({ run, addModule, poll, finish }) });
  fix(globalThis, "db", { get: () => databaseFacade(methods, cell.database) });
  Object.assign(globalThis, pureGlobals, {
    ida: idaFacade(methods, () => cell.database),
    console: cellConsole(() => cell),
    _: undefined,
  });
  // Nearly every row holds a bigint, on which JSON.stringify would throw.
  Object.defineProperty(BigInt.prototype, "toJSON", {
    value(this: bigint) {
      return hexOf(this);
    },
    writable: true,
    configurable: true,
  });
}
