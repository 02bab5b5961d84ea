import { z } from "zod";
import type { Shape } from "./codec.ts";
import { appearances, type Effect, type Method } from "./method.ts";
import { methods, qualifiedName } from "./methods.ts";
import { overloadsOf } from "./type_text.ts";

export interface CatalogueEntry {
  /** Such as "functions.getAll", "metadata" or "ida.open". */
  name: string;
  /** As a cell calls it; one line per overload. */
  signature: string;
  doc: string;
  example: string;
  effect: Effect;
  runs: "worker" | "host";
  parameters: string[];
  shape: Shape;
}

function shapeOf(schema: z.core.$ZodType): Shape {
  const shape = appearances.get(schema)?.shape;
  if (shape) return shape;
  if (schema instanceof z.ZodNullable) return shapeOf(schema.unwrap());
  if (schema instanceof z.ZodArray) {
    const list = shapeOf(schema.element);
    return list && { list };
  }
  if (!(schema instanceof z.ZodObject)) return null;
  const fields = Object.entries(schema.shape)
    .map(([key, field]) => [key, shapeOf(field)])
    .filter(([, shape]) => shape !== null);
  return fields.length > 0 ? { fields: Object.fromEntries(fields) } : null;
}

export function signatureOf(name: string, method: Method): string {
  return overloadsOf(method)
    .map(({ parameters, returns }) => `${qualifiedName(name)}(${parameters}): ${returns}`)
    .join("\n");
}

let entries: CatalogueEntry[] | undefined;

/** Every method, as plain data. */
export function catalogue(): CatalogueEntry[] {
  return entries ??= [...methods].map(([name, method]) => ({
    name,
    signature: signatureOf(name, method),
    doc: method.doc,
    example: method.example,
    effect: method.effect ?? "read",
    runs: method.runs ?? "worker",
    parameters: Object.keys(method.parameters),
    shape: shapeOf(method.returns),
  }));
}
