import type { ErrorCode } from "../../api-types/mod.ts";

/** The context's own `IdacodeError`: what a cell catches when a call fails. */
export class CellError extends Error {
  code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}
CellError.prototype.name = "IdacodeError";
