export { abortable, within } from "./abortable.ts";
export { appendBounded } from "./bounded_log.ts";
export { leaseWorker, stopWorker, WorkerClient } from "./client.ts";
export { type DatabaseSpec, type Load, specifyDatabase } from "./database_spec.ts";
export { engineCommand, type EngineName, installedEnginePython } from "./engine_command.ts";
export { ensureUv, findUv, installedPython, pythonEnvironment } from "./environment.ts";
export { isLocked, lock, tryLock } from "./file_lock.ts";
export {
  absolutePath,
  cacheDirectory,
  homeDirectory,
  privateDirectory,
  writeJsonAtomically,
} from "./home.ts";
export { findIda, findIdaPlugin } from "./ida_install.ts";
export { listIdaInstances } from "./ida_instances.ts";
export { type InputFile, inspectInput, sha256Of, stampOf } from "./input_file.ts";
export type * from "./protocol.ts";
export { allRegistrations, type Registration, waitReleased } from "./registry.ts";
export type { Progress } from "./rpc/frames.ts";
export { removeStoredDatabase, type StoredDatabase, storedDatabases } from "./stored.ts";
export { Turns } from "./turns.ts";
export { VERSION } from "./version.ts";
