import { z } from "zod";
import { appear, edit, type Method, options } from "./method.ts";
import { address, countFrom, functionRef, location, locationOrRange } from "./values.ts";

const item = z.object({
  kind: z.enum(["code", "string", "data"]),
  type: z.string().nullable(),
  size: z.number().nullable(),
});

export const heads = {
  "heads.getAt": {
    doc:
      "What is at an address: the instruction or data item around it, or null if it is unmapped. `fileOffset` is that of the item's start.",
    example: 'db.heads.getAt("commands")',
    keywords:
      "what is at this address, file offset, is_code, is_data, item size, address info, is_unknown_at, is_head_at, get_data_size_at, get_flags_at, get_next_head, heads.get_between, heads.get_all, types.get_at",
    parameters: { at: location },
    returns: appear(
      { name: "Head" },
      z.object({
        address,
        size: z.number(),
        kind: z.enum(["code", "data", "string", "unknown"]),
        name: z.string().nullable(),
        type: z.string().nullable(),
        segment: z.string().nullable(),
        function: functionRef.nullable(),
        fileOffset: z.number().nullable(),
      }),
    ).nullable(),
  },
  "heads.create": {
    doc:
      'Defines "code", a "string" (of `length` bytes, or to its terminator), or data of a C type (an array of `count`).',
    example: 'db.heads.create("limits", "unsigned int", { count: 4 })',
    keywords:
      "define_code, make_data, make_string, make_array, create_dword_at, create_string_at, create_struct_at, define data, create_byte_at, create_word_at, create_qword_at, create_float_at, create_double_at, instructions.create",
    effect: "write",
    parameters: {
      at: location,
      type: z.string().min(1),
      options: options({ count: countFrom(1), length: countFrom(1) }),
    },
    returns: edit(item.nullable()),
  },
  "heads.remove": {
    doc: "Undefines the one item at an address, or every item in a range. The bytes stay.",
    example: 'db.heads.remove("limits")',
    keywords: "undefine, del_items, delete data, delete_value_at",
    effect: "write",
    parameters: { at: locationOrRange },
    returns: z.object({ old: z.array(z.object({ address, ...item.shape })), new: z.null() }),
  },
} satisfies Record<string, Method>;
