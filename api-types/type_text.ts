import { z } from "zod";
import { appearances, type Method } from "./method.ts";

type Schema = z.core.$ZodType;

/** The schemas that a schema is made of. A codec is a leaf. */
function partsOf(schema: Schema): readonly Schema[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable) return [schema.unwrap()];
  if (schema instanceof z.ZodArray) return [schema.element];
  if (schema instanceof z.ZodUnion) return schema.options;
  if (schema instanceof z.ZodTuple) return schema.def.items;
  return schema instanceof z.ZodObject ? Object.values(schema.shape) : [];
}

/** The TypeScript type that users see. */
export function typeText(schema: Schema): string {
  return appearances.get(schema)?.name ?? definitionText(schema);
}

/** The same, spelt out even if it has a name. */
export function definitionText(schema: Schema): string {
  const text = appearances.get(schema)?.text;
  if (text) return text;
  if (schema instanceof z.ZodObject) {
    return `{ ${Object.entries(schema.shape).map(memberText).join("; ")} }`;
  }
  if (schema instanceof z.ZodEnum) return schema.options.map((v) => JSON.stringify(v)).join(" | ");
  if (schema instanceof z.ZodLiteral) return [...schema.values].join(" | ");
  const parts = partsOf(schema).map(typeText);
  if (schema instanceof z.ZodOptional) return parts[0];
  if (schema instanceof z.ZodNullable) return `${parts[0]} | null`;
  if (schema instanceof z.ZodUnion) return parts.join(" | ");
  if (schema instanceof z.ZodTuple) return `[${parts.join(", ")}]`;
  if (schema instanceof z.ZodArray) {
    return /^\w+$|^\{.*\}$|^\w+\[\]$/.test(parts[0]) ? `${parts[0]}[]` : `(${parts[0]})[]`;
  }
  return schema._zod.def.type;
}

function memberText([name, schema]: [string, Schema]): string {
  return `${name}${schema instanceof z.ZodOptional ? "?" : ""}: ${typeText(schema)}`;
}

export function overloadsOf(method: Method): { parameters: string; returns: string }[] {
  return method.overloads ?? [{
    parameters: Object.entries(method.parameters).map(memberText).join(", "),
    returns: typeText(method.returns),
  }];
}

/** The named types that the schemas lead to, each before those that it needs. */
export function namedTypes(schemas: Schema[]): Map<string, Schema> {
  const found = new Map<string, Schema>();
  const visit = (schema: Schema): void => {
    const name = appearances.get(schema)?.name;
    if (name && found.has(name)) return;
    if (name) found.set(name, schema);
    partsOf(schema).forEach(visit);
  };
  schemas.forEach(visit);
  return found;
}

/** A named type on one line, with its fields' notes. */
export function namedTypeText(name: string, schema: Schema): string {
  const doc = appearances.get(schema)?.doc;
  const note = doc ? ` // ${doc}` : "";
  if (!(schema instanceof z.ZodObject)) return `type ${name} = ${definitionText(schema)};${note}`;
  const fields = Object.entries<z.ZodType>(schema.shape).map(([key, field]) =>
    memberText([key, field]) + (field.description ? ` /* ${field.description} */` : "")
  );
  return `interface ${name} { ${fields.join("; ")} }${note}`;
}
