import { CellError } from "./cell_error.ts";

/** What the process does for its context. Each takes and gives only strings. */
export type Service = "send" | "receive" | "hash" | "encode" | "decode" | "atob" | "btoa";

/** Its answer starts with "+", or with "-" if the rest says what was wrong. */
export type Bridge = (service: Service, ...args: string[]) => string;

let bridge: Bridge;

export function connect(outer: Bridge): void {
  bridge = outer;
}

/** The only way out of the context. */
export function ask(service: Service, first = "", second = "", third = ""): string {
  let answer: string;
  try {
    // A cell can replace the built-ins that made these, and none of its objects may go out.
    answer = bridge(service, `${first}`, `${second}`, `${third}`);
  } catch {
    // What was thrown may belong to the outer realm, and would lead a cell there.
    throw new RangeError("Maximum call stack size exceeded");
  }
  if (answer[0] === "+") return answer.slice(1);
  throw new CellError("invalid_argument", answer.slice(1));
}
