import { type CatalogueEntry, type Effect, FLAGS, IdacodeError } from "../api-types/mod.ts";
import type { PolicyOptions } from "./options.ts";

/** What can never be rolled back. */
const IRREVERSIBLE = new Set(["save", "export", "executeScript"]);

export function allowedEffects(policy: PolicyOptions): Effect[] {
  const allowed: Record<Effect, boolean | undefined> = {
    read: true,
    write: policy.allowWrite || policy.review,
    patch: policy.allowPatch,
    export: policy.allowExport,
    script: policy.allowScript,
  };
  return (["read", "write", "patch", "export", "script"] as const).filter((one) => allowed[one]);
}

/** Throws `denied` unless the policy allows the method. A tentative cell is always rolled back. */
export function authorize(
  { name, effect }: CatalogueEntry,
  allowed: Effect[],
  tentative: boolean,
): void {
  if (effect === "read") return;
  // These need the flags of the edits that they touch, which only the worker can tell.
  const patchWillDo = (name === "history.undo" || name === "save") && allowed.includes("patch");
  if (!allowed.includes(effect) && !patchWillDo) {
    throw new IdacodeError(
      "denied",
      `db.${name} needs ${FLAGS[effect]}. Ask the user to start idacode with that flag.`,
    );
  }
  if (tentative && IRREVERSIBLE.has(name)) {
    throw new IdacodeError(
      "denied",
      `db.${name} cannot be rolled back, so a dry run and --review refuse it. Leave it out.`,
    );
  }
}
