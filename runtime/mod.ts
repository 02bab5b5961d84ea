export { cacheDirectory, lock, pythonEnvironment, VERSION } from "../workers/mod.ts";
