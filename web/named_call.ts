// One method of the API, called by its name with its arguments by name.
import { z } from "zod";
import {
  argumentsJsonSchema,
  authorize,
  type CallOptions,
  catalogue,
  type CatalogueEntry,
  type CellResult,
  type DatabaseHandle,
  type DatabaseManager,
  didYouMean,
  discoverDatabases,
  firstDone,
  IdacodeError,
  parseArguments,
} from "../runtime/mod.ts";
import { Refusal } from "./replies.ts";

export interface NamedCall {
  name: string;
  args: Record<string, unknown>;
  database?: string;
}

export type Outcome = Partial<CellResult>;

const Required = z.object({ required: z.array(z.string()).default([]) });
const required = new Map<string, string[]>();

function entryNamed(name: string): CatalogueEntry {
  const entries = catalogue();
  const entry = entries.find((entry) => entry.name === name.replace(/^db\./, ""));
  if (entry) return entry;
  const next = didYouMean(name, entries.map((entry) => entry.name)) ?? "GET /tools lists them.";
  const quoted = JSON.stringify(name.slice(0, 200));
  throw new Refusal(404, "not_found", `There is no method ${quoted}. ${next}`);
}

/** The fields of `options` may stand beside the other arguments. */
function inOrder({ name, parameters, signature }: CatalogueEntry, args: NamedCall["args"]) {
  const refuse = (problem: string) =>
    new IdacodeError(
      "invalid_argument",
      `${name}: ${problem}. Name the arguments as in ${signature.split("\n")[0]}`,
    );
  const loose = Object.entries(args).filter(([key]) => !parameters.includes(key));
  const named = { ...args };
  // A setter takes null for "delete", so what is missing must never be sent as null.
  const missing = required
    .getOrInsertComputed(name, () => Required.parse(argumentsJsonSchema(name)).required)
    .find((key) => named[key] === undefined);
  if (missing) throw refuse(`\`${missing}\` is missing`);
  if (loose.length > 0) {
    if (!parameters.includes("options") || "options" in args) {
      throw refuse(`there is no argument ${JSON.stringify(loose[0][0].slice(0, 80))}`);
    }
    named.options = Object.fromEntries(loose);
  }
  const given = parameters.findLastIndex((key) => key in named) + 1;
  return parameters.slice(0, given).map((key) => named[key] ?? null);
}

/** A handle's cells can use only the databases that it has opened itself. */
async function share(handle: DatabaseHandle, other: DatabaseHandle, manager: DatabaseManager) {
  await other.db.status();
  const open = await discoverDatabases(manager.options);
  const { load } = open.find(({ id }) => id === other.databaseId) ?? {};
  await handle.ida.open(other.path, { engine: other.engine, ...load });
  return { database: other.databaseId };
}

/** Here a database is a path or a handle's id, also in the methods that take or give one. */
export async function callByName(
  manager: DatabaseManager,
  call: NamedCall,
  options: CallOptions,
): Promise<Outcome> {
  const entry = entryNamed(call.name);
  const { name } = entry;
  let args: unknown[];
  try {
    args = inOrder(entry, call.args);
  } catch (error) {
    // Better arguments would not help.
    authorize(entry, manager.allowed, false);
    throw error;
  }
  switch (name) {
    case "ida.open": {
      const { path, options } = parseArguments(name, args);
      return { value: { database: (await manager.open(path, options)).id } };
    }
    case "ida.list":
      return {
        value: (await discoverDatabases(manager.options)).map(
          ({ path, engine, state, progress, leases, gui }) => {
            return { path, engine, state, progress, leases, gui };
          },
        ),
      };
    case "ida.waitAny": {
      const { databases } = parseArguments(name, args);
      const handles = await Promise.all(databases.map((one) => manager.resolve(one.database)));
      const first = await firstDone(handles, (one, wait) => one.waitAnalysis(wait), options);
      return { value: databases[handles.indexOf(first)] };
    }
  }
  if (name === "close" && call.database) {
    await manager.close(call.database);
    return {};
  }
  const handle = await manager.resolve(call.database);
  if (name === "diff") {
    const other = await manager.resolve(parseArguments(name, args).other.database);
    args = [await share(handle, other, manager)];
  }
  return await handle.call(name, args, options);
}
