import {
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
  type ResourceTemplateType,
} from "@modelcontextprotocol/server";
import { basename } from "node:path";
import {
  type DatabaseHandle,
  type DatabaseManager,
  IdacodeError,
  type WaitOptions,
} from "../runtime/mod.ts";

const MOST_ROWS = 2000;
const mimeType = "application/json";

type Read = (method: string) => Promise<unknown>;

async function rows(read: Read, method: string, kind?: string): Promise<object[]> {
  const all = await read(method);
  return Array.isArray(all) ? all.filter((row) => !kind || row.kind === kind) : [];
}

function listing(method: string, kind?: string): (read: Read) => Promise<object> {
  return async (read) => {
    const all = await rows(read, method, kind);
    const cut = all.length > MOST_ROWS && `Only the first ${MOST_ROWS}. Use db.${method}().`;
    return { count: all.length, ...(cut && { cut }), rows: all.slice(0, MOST_ROWS) };
  };
}

const RESOURCES = new Map<string, (read: Read) => Promise<object>>([
  ["imports", listing("imports.getAll")],
  ["exports", listing("entries.getAll", "export")],
  ["entry-points", listing("entries.getAll", "entry")],
  ["statistics", async (read) => ({
    metadata: await read("metadata"),
    functions: (await rows(read, "functions.getAll")).length,
    strings: (await rows(read, "strings.getAll")).length,
    imports: (await rows(read, "imports.getAll")).length,
    exports: (await rows(read, "entries.getAll", "export")).length,
    segments: (await rows(read, "segments.getAll")).length,
  })],
]);

export function resourceTemplates(): ResourceTemplateType[] {
  return [...RESOURCES.keys()].map((name) => ({
    name,
    uriTemplate: `idacode://database/{database}/${name}`,
    description: `A database's ${name.replace("-", " ")}, by its path or a handle's id`,
    mimeType,
  }));
}

/** By path, because a handle's id is its owner's alone. */
export async function listResources(manager: DatabaseManager): Promise<Resource[]> {
  const paths = new Set((await manager.handles()).map(({ path }) => path));
  return [...paths].flatMap((path) =>
    [...RESOURCES.keys()].map((name) => ({
      name: `${basename(path)} ${name}`,
      uri: `idacode://database/${encodeURIComponent(path)}/${name}`,
      mimeType,
    }))
  );
}

export async function readResource(
  manager: DatabaseManager,
  uri: string,
  options: WaitOptions,
): Promise<ReadResourceResult> {
  const [, encoded, name] = /^idacode:\/\/database\/(.+)\/([^/]+)$/.exec(uri) ?? [];
  const describe = RESOURCES.get(name);
  if (!describe) throw new ResourceNotFoundError(uri);
  const database = decodeURIComponent(encoded);
  // An open handle knows the load options that a raw file needs.
  const handle: DatabaseHandle = (await manager.handles()).find(({ path }) => path === database) ??
    await manager.resolve(database);
  const content = await describe(async (method) => {
    const { value, error } = await handle.call(method, [], options);
    if (error) throw new IdacodeError(error.code, error.message);
    return value;
  });
  return { contents: [{ uri, mimeType, text: JSON.stringify(content) }] };
}
