import { deepStrictEqual, strictEqual } from "node:assert";
import { didYouMean, nearestNames } from "./mod.ts";

const NAMES = ["getAll", "getAt", "malloc", "calloc", "main", "__strcpy_chk", "CreateFileW", "a"];

Deno.test("a slip of case, separator or letter finds the name meant", () => {
  deepStrictEqual(nearestNames("get_all", NAMES), ["getAll"]);
  deepStrictEqual(nearestNames("mian", NAMES), ["main"]);
  deepStrictEqual(nearestNames("maloc", NAMES), ["malloc", "calloc"]);
});

Deno.test("a decorated spelling is offered for the plain one", () => {
  deepStrictEqual(nearestNames("strcpy", NAMES), ["__strcpy_chk"]);
  deepStrictEqual(nearestNames("CreateFile", NAMES), ["CreateFileW"]);
});

Deno.test("nothing is offered for a name that is like none", () => {
  strictEqual(didYouMean("decrypt_payload", NAMES), null);
});
