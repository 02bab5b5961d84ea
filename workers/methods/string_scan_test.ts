import { deepStrictEqual } from "node:assert";
import { Buffer } from "node:buffer";
import { findTexts } from "./string_scan.ts";

const wide = (text) => Buffer.from(text, "utf16le");
const texts = (parts, encoding = "utf-16le") =>
  findTexts(Buffer.concat(parts.map((part) => Buffer.from(part))), 0x1000n, encoding, 4)
    .map(({ start, text }) => [Number(start - 0x1000n), text]);

Deno.test("UTF-8 of any script is text, and broken UTF-8 ends it", () => {
  deepStrictEqual(texts(["Größe\0", "日本語です\0", [0xc0, 0xaf], "two\nlines\0abc\0"]), [
    [0, "Größe"],
    [8, "日本語です"],
    [26, "two\nlines"],
  ]);
});

Deno.test("a wide string does not take the last letter of the narrow one before it", () => {
  deepStrictEqual(texts(["hello\0", wide("Wide\0")]), [[0, "hello"], [6, "Wide"]]);
});

Deno.test("wide text is found in either byte order, and in other alphabets", () => {
  deepStrictEqual(texts([wide("Ошибка файла\0")]), [[0, "Ошибка файла"]]);
  deepStrictEqual(texts([wide("Größe\0").swap16()], "utf-16be"), [[0, "Größe"]]);
});

Deno.test("tables of numbers are not text", () => {
  const shorts = (...values) => new Uint8Array(Uint16Array.of(...values).buffer);
  deepStrictEqual(texts([shorts(0x101, 0x103, 0x105, 0x107, 0x109, 0)]), []);
  deepStrictEqual(texts([shorts(0x410, 0x411, 0x412, 0x413, 0x414, 0)]), []);
  deepStrictEqual(texts([[0x96], "0w,aQ", [0xee]]), []);
});

Deno.test("long text needs no terminator", () => {
  deepStrictEqual(texts([[0xff], "packed like Go's", [0xff]]), [[1, "packed like Go's"]]);
});
