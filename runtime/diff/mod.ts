export { diffDatabases } from "./diff_databases.ts";
export { diffPseudocode, type Listing } from "./diff_pseudocode.ts";
