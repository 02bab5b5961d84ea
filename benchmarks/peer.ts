// The peer: angr's own MCP server, at the version of our angr engine.
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { pythonEnvironment } from "../runtime/mod.ts";
import { Session } from "./session.ts";

const REQUIREMENTS = fileURLToPath(new URL("peer/requirements.txt", import.meta.url));
/** More than any list has, since its lists are cut at 100 rows unless told. */
const ALL = 100_000;

const located = z.object({ address: z.string(), name: z.string(), is_plt: z.boolean() });

/** What the routes read of each tool's reply. */
const REPLIES = {
  list_functions: z.object({ functions: z.array(located) }),
  get_function_info: located.extend({ size: z.number() }),
  decompile_function: z.object({ code: z.string() }),
  get_xrefs: z.object({ xrefs: z.array(z.object({ from_address: z.string() })) }),
  get_strings: z.object({
    strings: z.array(z.object({ address: z.string(), content: z.string() })),
  }),
  get_callgraph: z.object({
    nodes: z.array(located),
    edges: z.array(z.object({ from: z.string(), to: z.string() })),
  }),
  rename: z.object({ succeeded: z.number() }),
};

export type Reply<Tool extends keyof typeof REPLIES> = z.output<(typeof REPLIES)[Tool]>;
const replies: { [Tool in keyof typeof REPLIES]: z.ZodType<Reply<Tool>> } = REPLIES;

/** The pinned versions of the peer and its server library. */
export function peerVersion(): string {
  const pins = Deno.readTextFileSync(REQUIREMENTS).matchAll(/^(angr|fastmcp)==(\S+)/gm);
  return [...pins].map(([, name, version]) => `${name} ${version}`).join(", ");
}

/** Installs the peer on first use, and gives a function that starts it. */
export async function installPeer(
  progress: (text: string) => void,
  base?: string,
): Promise<() => Promise<Session>> {
  const options = { minimum: "3.12", progress, python: base };
  const python = await pythonEnvironment("peer", REQUIREMENTS, options);
  // Its banner asks the network for a newer version, which would count against its start.
  const env = { FASTMCP_SHOW_SERVER_BANNER: "false", FASTMCP_CHECK_FOR_UPDATES: "off" };
  return () => Session.start([python, "-P", "-m", "angr.mcp"], env);
}

/** One binary that the peer has loaded and analysed. */
export class Project {
  private constructor(
    readonly session: Session,
    readonly id: string,
    /** It moves a position-independent file, which is not held against it. */
    readonly slide: bigint,
  ) {}

  static async open(session: Session, path: string, entryPoint: bigint): Promise<Project> {
    const loaded = z.object({ project_id: z.string(), entry_point: z.string() })
      .parse(JSON.parse(await session.call("load_binary", { binary_path: path })));
    await session.call("get_cfg", { project_id: loaded.project_id });
    return new Project(session, loaded.project_id, BigInt(loaded.entry_point) - entryPoint);
  }

  async ask<Tool extends keyof typeof REPLIES>(tool: Tool, args: object = {}) {
    const whole = tool === "get_strings" || tool === "list_functions" ? { limit: ALL } : {};
    const reply = await this.session.call(tool, { project_id: this.id, ...whole, ...args });
    return replies[tool].parse(JSON.parse(reply));
  }

  /** From the file's address to the peer's. */
  moved(address: bigint): string {
    return `0x${(address + this.slide).toString(16)}`;
  }

  /** From the peer's address to the file's. */
  declared(address: string): string {
    return `0x${(BigInt(address) - this.slide).toString(16)}`;
  }
}
