import type { z } from "zod";

/** Something that a page may ask. The page takes its types from the same declaration. */
export interface PageCall<Input extends z.ZodType = z.ZodType, Result = unknown> {
  input: Input;
  /** The result is JSON data. `signal` aborts when the page has gone. */
  run(input: z.output<Input>, signal: AbortSignal): Result | Promise<Result>;
}

export function pageCall<Input extends z.ZodType, Result>(
  input: Input,
  run: PageCall<Input, Result>["run"],
): PageCall<Input, Result> {
  return { input, run };
}
