import { declarations } from "../runtime/mod.ts";
import { command } from "./command.ts";

export default command({
  usage: "",
  about: "Prints the declarations of a cell's globals, so that an editor can check scripts.",
  example: "idacode types > db.d.ts",
  flags: {},
  positionals: [0, 0],
  run: () => console.log("%s", declarations().trimEnd()),
});
