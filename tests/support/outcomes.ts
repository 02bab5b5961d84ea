import assert from "node:assert/strict";
import { type DatabaseHandle, type ExecuteOptions, formatReply } from "../../runtime/mod.ts";

/** The result of a cell that must succeed. Its variables last. */
export async function succeed(handle: DatabaseHandle, code: string, options: ExecuteOptions = {}) {
  const result = await handle.execute(code, { persist: true, check: false, ...options });
  assert.ok(result.ok, formatReply(result));
  return result;
}

/** The result of a cell that must fail with this code. */
export async function fail(
  handle: DatabaseHandle,
  code: string,
  expected: string,
  options: ExecuteOptions = {},
) {
  const result = await handle.execute(code, { persist: true, check: false, ...options });
  assert.equal(result.error?.code, expected, formatReply(result));
  return { ...result, error: result.error! };
}
