// Paths from input to a sink. These are calls, not data flow: read each path to see what it passes.
// Asks: paths from input to a sink, source to sink, taint, can user input reach system, attack surface, reachability
const known = (names: string[]) => names.filter((name) => db.names.resolve(name) !== null);
const sources = known(["recv", "recvfrom", "read", "fgets", "fread", "getenv", "ReadFile"]);
const sinks = known(["system", "popen", "execve", "strcpy", "sprintf", "WinExec"]);

// An import calls nothing of ours, so a path starts at a function that calls the source.
return sources.flatMap((source) =>
  db.functions.getCallers(source).flatMap((reader) =>
    sinks.flatMap((sink) =>
      db.functions.getPaths(reader, sink, { limit: 3 })
        .map((path) => ({ source, path: path.map((f) => f.name) }))
    )
  )
).sort((a, b) => a.path.length - b.path.length);
