export { engineCommand, type EngineName, installedEnginePython } from "./engine_command.ts";
export { ensureUv, findUv, installedPython, pythonEnvironment } from "./environment.ts";
export { isLocked, lock, tryLock } from "./file_lock.ts";
export { cacheDirectory, homeDirectory, privateDirectory, writeJsonAtomically } from "./home.ts";
export { VERSION } from "./version.ts";
