// Name functions from log messages. Many programs pass __func__ to a logger or to assert.
// Asks: name functions from log messages, rename functions in bulk from strings, recover function names, __func__, assert messages, stripped
const logger = "log_error";
const nameArgument = 0; // 3 for __assert_fail

const calls = db.functions.findCalls(logger).filter((c) => c.caller && c.args[nameArgument].string);
const unsure = [];
let renamed = 0;
for (const [caller, own] of Map.groupBy(calls, (call) => call.caller)) {
  if (db.functions.getAt(caller).named) continue;
  const names = [...new Set(own.map((call) => call.args[nameArgument].string))];
  // Several names mean that other functions were inlined into this one.
  if (names.length > 1) unsure.push({ function: caller.name, names });
  else {
    db.names.setName(caller, names[0], { sanitize: true, unique: true });
    renamed++;
  }
}
return { renamed, unsure };
