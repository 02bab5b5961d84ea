// Dangerous calls and their arguments. A null `constant` is computed at run time: read those first.
// Asks: dangerous calls, who calls system, unsafe functions, find vulnerabilities, audit, strcpy buffer overflow, command injection, format string bug
// By the place of the argument that matters: a command, a format, a source or a length.
const risky = [
  ["system", "popen", "execl", "execve", "WinExec", "gets", "printf"],
  ["strcpy", "strcat", "lstrcpyA", "sprintf", "fprintf", "syslog", "__printf_chk"],
  ["memcpy", "memmove", "strncpy", "snprintf", "__fprintf_chk"],
];

return risky.flatMap((names, place) =>
  names.filter((name) => db.names.resolve(name) !== null).flatMap((callee) =>
    db.functions.findCalls(callee).map(({ address, caller, args }) => {
      const constant = args[place].string ?? args[place].value;
      return { callee, address, caller: caller?.name, constant };
    })
  )
).sort((a, b) => Number(a.constant !== null) - Number(b.constant !== null));
