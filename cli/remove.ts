import {
  count,
  discoverDatabases,
  escapeControls,
  findStoredDatabases,
  IdacodeError,
  removeStoredDatabase,
  stopDatabases,
  type StoredDatabase,
} from "../runtime/mod.ts";
import { command } from "./command.ts";
import { HOME_FLAG } from "./flags.ts";
import { describeLoad, megabytes } from "./list.ts";

function describe(database: StoredDatabase): string {
  const { engine, path, bytes, edits, proposals } = database;
  const how = `${engine} ${describeLoad(database)}`.trim();
  const work = edits === null ? "a journal that cannot be read" : count(edits, "edit");
  const facts = [how, megabytes(bytes), work, ...proposals ? [count(proposals, "proposal")] : []];
  return escapeControls(`${JSON.stringify(path)} (${facts.join(", ")})`);
}

async function choose(named: string, values: { home?: string }): Promise<StoredDatabase> {
  const byId = (await findStoredDatabases(undefined, values)).filter(({ id }) => id === named);
  const found = byId.length > 0 ? byId : await findStoredDatabases(named, values);
  if (found.length === 1) return found[0];
  const choices = found.map((one) => `\n  ${one.id}  ${describe(one)}`).join("");
  throw found.length === 0
    ? new IdacodeError(
      "not_found",
      `No database of ${JSON.stringify(named)} is stored. See idacode list --all.`,
    )
    : new IdacodeError(
      "conflict",
      `That file has several databases. Name one by its id:${choices}`,
    );
}

export default command({
  usage: "(FILE | ID)",
  about:
    "Deletes a stored database, after asking if it has edits or proposals. It never deletes\n" +
    "the file, nor an IDA database outside idacode's home.",
  example: "idacode remove /bin/ls",
  flags: { yes: { short: "y", about: "Do not ask" }, ...HOME_FLAG },
  positionals: [1, 1],
  async run(values, [named]) {
    const database = await choose(named, values);
    const open = (await discoverDatabases(values)).find(({ id }) => id === database.id);
    if (open && open.leases > 0) {
      const holders = count(open.leases, "client");
      throw new IdacodeError(
        "conflict",
        `It is in use by ${holders}. Run idacode stop on it first.`,
      );
    }
    const holdsWork = database.edits !== 0 || database.proposals > 0;
    if (holdsWork && !values.yes && !confirm(`Delete ${describe(database)}?`)) {
      throw new IdacodeError("cancelled", `Kept ${describe(database)}. Pass --yes to delete it.`);
    }
    if (open) await stopDatabases(open, values);
    removeStoredDatabase(database);
    console.log("%s", `Removed ${describe(database)}.`);
  },
});
