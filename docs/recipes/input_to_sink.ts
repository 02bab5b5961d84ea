// Paths from input to a sink. These are calls, not data flow: read each path to see what it passes.
// Asks: paths from input to a sink, source to sink, taint, can user input reach system, attack surface, reachability
const known = (names: string[]) => names.filter((name) => db.names.resolve(name) !== null);
const sources = known(["recv", "recvfrom", "read", "fgets", "fread", "getenv", "ReadFile"]);
const sinks = known(["system", "popen", "execve", "strcpy", "sprintf", "WinExec"]);

// Input is in the hands of the function that reads it, and of those that it returns to.
const holders = (source: string) =>
  db.functions.getCallGraph({ roots: [source], direction: "callers", depth: 2 }).nodes
    .filter(({ name }) => name !== source);

return sources.flatMap((source) =>
  holders(source).flatMap((holder) =>
    sinks.flatMap((sink) =>
      db.functions.getPaths(holder, sink, { limit: 3 })
        .map((path) => ({ source, path: path.map((f) => f.name) }))
    )
  )
).sort((a, b) => a.path.length - b.path.length);
