import { signal } from "@preact/signals";
import { type Answer, ask, AskError, messageOf } from "../ask.ts";
import { cells, changes, focus, newCell } from "./cells.ts";

const AFTER_MS = 300;
const RETRY_MS = 3000;

export const opened = signal<Omit<Answer<"open">, "notebook"> | null>(null);
export const trouble = signal<{ conflict: boolean; message: string } | null>(null);
export const savedChanges = signal(0);

let metadata = {};
let revision: string | null = null;
let lastSave = Promise.resolve();
let timer: ReturnType<typeof setTimeout> | undefined;

export async function load(): Promise<void> {
  try {
    const { notebook, ...about } = await ask("open", {});
    [metadata, revision] = [notebook.metadata, about.revision];
    const isNew = notebook.cells.length === 0;
    cells.value = isNew ? [newCell("code")] : notebook.cells.map((cell) => signal(cell));
    [opened.value, trouble.value, savedChanges.value] = [about, null, changes.value];
    focus(cells.value[0], isNew);
  } catch (error) {
    trouble.value = { conflict: opened.value !== null, message: messageOf(error) };
  }
}

async function write(force: boolean): Promise<void> {
  const upTo = changes.value;
  if (!force && (upTo === savedChanges.value || trouble.value?.conflict)) return;
  // JSON leaves out what is undefined.
  const saved = cells.value.map((cell) => ({ ...cell.value, value: undefined }));
  try {
    revision = await ask("save", { notebook: { cells: saved, metadata }, revision, force });
    [trouble.value, savedChanges.value] = [null, upTo];
  } catch (error) {
    const conflict = error instanceof AskError && error.code === "conflict";
    trouble.value = { conflict, message: `Not saved. ${messageOf(error)}` };
    if (!conflict) saveIn(RETRY_MS);
  }
}

/** `force` overwrites what something else has written. */
export function save(force = false): void {
  lastSave = lastSave.then(() => write(force));
}

function saveIn(milliseconds: number): void {
  timer ??= setTimeout(() => {
    timer = undefined;
    save();
  }, milliseconds);
}

export function saveByItself(): void {
  changes.subscribe(() => saveIn(AFTER_MS));
  addEventListener("beforeunload", (event) => {
    if (changes.value === savedChanges.value) return;
    save();
    event.preventDefault();
  });
}
