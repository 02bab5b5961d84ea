import { reference } from "../runtime/mod.ts";
import { command } from "./command.ts";

export default command({
  usage: "[QUERY]",
  about: "Prints the methods and recipes that match a name or a question; without one, the index.",
  example: "idacode reference who calls system",
  flags: {},
  positionals: [0, Infinity],
  run: (_, words) => console.log("%s", reference(words.join(" "), ["read"])),
});
