import { z } from "zod";
import { edit, type Method } from "./method.ts";
import { address, functionRef, location } from "./values.ts";

export const bookmarks = {
  "bookmarks.setAt": {
    doc: "Marks an address to come back to; null deletes.",
    example: 'db.bookmarks.setAt("check_licence", "Check the length")',
    keywords: "add_bookmark, set_bookmark, mark",
    effect: "write",
    parameters: { at: location, text: z.string().nullable() },
    returns: edit(z.string().nullable()),
  },
  "bookmarks.getAll": {
    doc: "Every bookmark.",
    example: "db.bookmarks.getAll()",
    keywords: "list_bookmarks",
    parameters: {},
    returns: z.array(z.object({ address, text: z.string(), function: functionRef.nullable() })),
  },
} satisfies Record<string, Method>;
