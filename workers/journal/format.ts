import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { IdacodeError } from "../../api-types/mod.ts";

/** Raise it only together with a migration from the one before, and a fixture of the new. */
const FORMAT_VERSION = 1;
/** "idac" */
const APPLICATION_ID = 0x69646163;

// `slot`, `old` and `new` are JSON, in the shapes of `workers/contract/editing.ts`.
const SCHEMA = `
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT_VERSION};
  CREATE TABLE journal (id TEXT NOT NULL, follows TEXT) STRICT;
  CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    agent TEXT NOT NULL, handle TEXT NOT NULL, time TEXT NOT NULL, code TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'committed', 'reverted'))
  ) STRICT;
  CREATE TABLE edits (
    id INTEGER PRIMARY KEY,
    cell INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    method TEXT NOT NULL, slot TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL,
    exact INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX edits_by_cell ON edits (cell);
  CREATE TABLE undos (
    cell INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    undone INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE
  ) STRICT;
  CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL, time TEXT NOT NULL, code TEXT NOT NULL
  ) STRICT;
  CREATE TABLE proposed_edits (
    id INTEGER NOT NULL,
    proposal INTEGER NOT NULL REFERENCES proposals ON DELETE CASCADE,
    method TEXT NOT NULL, slot TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL,
    PRIMARY KEY (proposal, id)
  ) STRICT;
`;

function syncToDisk(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** The file appears whole or not at all, so one that is empty or cut short has been damaged. */
export function createJournalFile(path: string, follows: string | null): void {
  const draft = `${path}.tmp`;
  rmSync(draft, { force: true });
  {
    using sqlite = new DatabaseSync(draft);
    sqlite.exec(`BEGIN; ${SCHEMA} COMMIT;`);
    sqlite.prepare("INSERT INTO journal VALUES (?, ?)").run(crypto.randomUUID(), follows);
  }
  // SQLite would replay the log of a journal that has been moved away into this one.
  if (existsSync(`${path}-wal`)) renameSync(`${path}-wal`, `${path}-wal.${Date.now()}`);
  renameSync(draft, path);
  // Windows cannot open a folder, and commits a rename by itself.
  if (Deno.build.os !== "windows") syncToDisk(dirname(path));
}

function findDamage(sqlite: DatabaseSync): string | null {
  const pragma = (name: string) => sqlite.prepare(`PRAGMA ${name}`).get()?.[name];
  if (pragma("application_id") !== APPLICATION_ID) return "it is not a journal";
  const version = Number(pragma("user_version"));
  if (version > FORMAT_VERSION) {
    throw new IdacodeError(
      "open_failed",
      `This database's journal has format ${version}, and this idacode reads up to ` +
        `${FORMAT_VERSION}. Install a newer idacode; the journal is untouched.`,
    );
  }
  const integrity = String(pragma("integrity_check"));
  if (integrity !== "ok") return integrity.replace(/\s+/g, " ").slice(0, 120);
  if (!sqlite.prepare("SELECT id FROM journal").get()) return "it has lost its id";
  const broken = sqlite.prepare(`
    SELECT id FROM (
      SELECT id, slot, old, new FROM edits UNION ALL SELECT id, slot, old, new FROM proposed_edits
    ) WHERE NOT (json_valid(slot) AND json_valid(old) AND json_valid(new))
  `).get();
  return broken ? `edit ${broken.id} cannot be read` : null;
}

/** Throws `open_failed` for a damaged or newer journal. Reads only, so that it stays as it is. */
export function checkJournalFile(path: string): void {
  let damage: string | null;
  try {
    using sqlite = new DatabaseSync(path, { readOnly: true });
    damage = findDamage(sqlite);
  } catch (error) {
    if (error instanceof IdacodeError) throw error;
    damage = error instanceof Error ? error.message : String(error);
  }
  if (damage === null) return;
  throw new IdacodeError(
    "open_failed",
    `The journal ${path} is damaged (${damage}) and has been left untouched. ` +
      "Move it away, with any -wal file beside it. Then restore a backup, or open the database " +
      "without its edits.",
  );
}
