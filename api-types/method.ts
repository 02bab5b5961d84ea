import { z } from "zod";
import type { Shape } from "./codec.ts";

/** What a method may change, and so which flag it needs. */
export type Effect = "read" | "write" | "patch" | "export" | "script";

export const FLAGS = {
  write: "--allow-write",
  patch: "--allow-patch",
  export: "--allow-export",
  script: "--allow-script",
} as const;

type Parameters = Record<string, z.ZodType>;

/** One method of the API. In its schemas, `z.input` is the wire's form and `z.output` the user's. */
export interface Method {
  /** All that a model is told: the result's meaning and its edge cases, briefly. */
  doc: string;
  /** A cell that the tests run. */
  example: string;
  /** For `reference`: plain words, and what other tools call it. */
  keywords: string;
  /** In the order of the call. */
  parameters: Parameters;
  returns: z.ZodType;
  /** `"read"` if left out. */
  effect?: Effect;
  /** `"host"` for what needs a handle, a policy or the journal. `"worker"` if left out. */
  runs?: "worker" | "host";
  /** Replaces the printed signature, where one signature cannot say it. */
  overloads?: { parameters: string; returns: string }[];
}

/** How a schema appears to users, where its structure does not say. */
interface Appearance {
  /** Declares it once under this name. */
  name?: string;
  doc?: string;
  /** Its TypeScript type. */
  text?: string;
  shape?: Shape;
}

export const appearances = z.registry<Appearance>();

export function appear<T extends z.ZodType>(appearance: Appearance, schema: T): T {
  appearances.add(schema, appearance);
  return schema;
}

/** A trailing options object. It is strict, so that a misspelt filter never passes for no filter. */
export function options<T extends Parameters>(fields: T) {
  return z.strictObject(fields).partial().optional();
}

/** What every write returns. */
export function edit<T extends z.ZodType>(value: T) {
  return z.object({ old: value, new: value });
}
