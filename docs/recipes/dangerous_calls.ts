// Dangerous calls and their arguments. A null `constant` is computed at run time: read those first.
// Asks: dangerous calls, who calls system, unsafe functions, find vulnerabilities, audit, strcpy buffer overflow, command injection, format string bug
const riskyArgument: Record<string, number> = {
  system: 0,
  popen: 0,
  execl: 0,
  execve: 0,
  WinExec: 0,
  gets: 0, // a command or a buffer
  strcpy: 1,
  strcat: 1,
  lstrcpyA: 1,
  memcpy: 2, // a source or a length
  printf: 0,
  sprintf: 1,
  fprintf: 1,
  syslog: 1, // a format
};

return Object.entries(riskyArgument)
  .filter(([name]) => db.names.resolve(name) !== null)
  .flatMap(([name, index]) =>
    db.functions.findCalls(name).map(({ address, caller, args }) => ({
      callee: name,
      address,
      caller: caller?.name,
      constant: args[index].string ?? args[index].value,
    }))
  )
  .sort((a, b) => Number(a.constant !== null) - Number(b.constant !== null));
