// Tasks on the system's own stripped binaries. The answers come from objdump and readelf.
import { callersByCallee, decompile, each, isOwn } from "./peer_steps.ts";
import type { Program } from "./program.ts";
import { addressesIn, hex, stringsIn, type Task } from "./task.ts";

const PHRASE = "not in gzip format";

function stringToCallers(gzip: Program): Task {
  const text = gzip.findString(PHRASE);
  const users = gzip.functionsOf(gzip.lines.filter(({ data }) => data === text));
  return {
    name: "String to function to callers (gzip)",
    kind: "bulk",
    programs: [gzip],
    expected: users.flatMap((user) => [user, ...gzip.callersOf(user)]).map(hex),
    ours: async (agent) =>
      addressesIn(
        await agent.cell(
          `db.strings.getAll({match: "${PHRASE}"}).flatMap(s => s.functions)` +
            ".map(f => ({at: f.address, callers: db.functions.getCallers(f).map(c => c.address)}))",
        ),
      ),
    async peer(project) {
      const { strings } = await project.ask("get_strings", { min_length: PHRASE.length });
      const address = strings.find(({ content }) => content.includes(PHRASE))?.address;
      const { xrefs } = await project.ask("get_xrefs", { address });
      const { nodes, callersOf } = await callersByCallee(project);
      // get_function_info does not find this function by an address inside it, and the graph has the starts.
      const starts = nodes.map(({ address }) => address).filter((start) =>
        callersOf(start).length > 0
      )
        .sort((a, b) => Number(a) - Number(b));
      const found = xrefs.flatMap(({ from_address }) => {
        return starts.findLast((start) => Number(start) <= Number(from_address)) ?? [];
      });
      return [...new Set(found)].flatMap((user) => [user, ...callersOf(user)])
        .map((address) => project.declared(address));
    },
  };
}

/** By callers, not by call sites: the peer could count those only by disassembling everything. */
function mostCalled(gzip: Program): Task {
  const callers = new Map(
    gzip.functions.map(({ start }) => [hex(start), gzip.callersOf(start).length]),
  );
  return {
    name: "The ten most-called functions (gzip)",
    kind: "bulk",
    programs: [gzip],
    expected: [...callers.values()].sort((a, b) => b - a).slice(0, 10).map(String),
    // So that any of the functions that tie for tenth place is right.
    score: (address) => String(callers.get(address)),
    ours: async (agent) =>
      addressesIn(
        await agent.cell(
          "db.functions.getAll().map(f => ({at: f.address, " +
            "callers: db.functions.getCallers(f).filter(c => c.calls.length).length}))" +
            ".sort((a, b) => b.callers - a.callers).slice(0, 10)",
        ),
      ),
    async peer(project) {
      const { nodes, callersOf } = await callersByCallee(project);
      return nodes.filter((node) => isOwn(project, node)).map(({ address }) => address)
        .sort((a, b) => callersOf(b).length - callersOf(a).length).slice(0, 10)
        .map((address) => project.declared(address));
    },
  };
}

function getenvArguments(ls: Program): Task {
  const distinct = (names: string[]) => [...new Set(names)];
  return {
    name: "Every getenv argument (ls)",
    kind: "bulk",
    programs: [ls],
    expected: distinct(ls.firstArguments("getenv")),
    ours: async (agent) =>
      distinct(
        stringsIn(await agent.cell('db.functions.findCalls("getenv").map(c => c.args[0].string)')),
      ),
    async peer(project) {
      const { nodes, callersOf } = await callersByCallee(project);
      const callers = nodes.filter(({ name, is_plt }) => is_plt && name === "getenv")
        .flatMap(({ address }) => callersOf(address));
      const code = (await each(callers, (address) => decompile(project, address))).join("\n");
      return distinct([...code.matchAll(/getenv\("([^"]*)"\)/g)].map(([, name]) => name));
    },
  };
}

function functionAround(gzip: Program): Task {
  const { start, end } = gzip.functions[Math.floor(gzip.functions.length / 2)];
  const [, inside] = gzip.lines.filter(({ address }) => start <= address && address < end);
  return {
    name: "The function around an address (gzip)",
    kind: "lookup",
    programs: [gzip],
    expected: [hex(start)],
    ours: async (agent) =>
      addressesIn(await agent.cell(`db.functions.getAt(${hex(inside.address)}n)`)).slice(0, 1),
    async peer(project) {
      const found = await project.ask("get_function_info", {
        address: project.moved(inside.address),
      });
      return [project.declared(found.address)];
    },
  };
}

function xrefsToString(gzip: Program): Task {
  const text = gzip.findString(PHRASE);
  return {
    name: "The xrefs to a string (gzip)",
    kind: "lookup",
    programs: [gzip],
    expected: gzip.lines.filter(({ data }) => data === text).map(({ address }) => hex(address)),
    ours: async (agent) =>
      (await agent.cell(`db.xrefs.toEa(${hex(text)}n)`)).match(/(?<=^|from: )0x\w+/gm) ?? [],
    async peer(project) {
      const { xrefs } = await project.ask("get_xrefs", { address: project.moved(text) });
      return xrefs.map(({ from_address }) => project.declared(from_address));
    },
  };
}

export function systemTasks(gzip: Program, ls: Program): Task[] {
  return [
    stringToCallers(gzip),
    mostCalled(gzip),
    getenvArguments(ls),
    functionAround(gzip),
    xrefsToString(gzip),
  ];
}
