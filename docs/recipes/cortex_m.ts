// Cortex-M vector table and peripherals. Names the handlers, and lists who uses each register.
// Asks: Cortex-M vector table, firmware, interrupt handlers, peripherals, MMIO registers, STM32, raw ARM image
const imageBase = 0x08000000n;
const firmware = ida.open("firmware.bin", { fileType: "binary", processor: "cortex-m", imageBase });

const core =
  "_ Reset NMI HardFault MemManage BusFault UsageFault _ _ _ _ SVC DebugMon _ PendSV SysTick"
    .split(" ");
const vectors = new Map<bigint, string[]>();
for (let index = 1; index < 256; index++) {
  const pointer = firmware.bytes.getValueAt(imageBase + BigInt(4 * index), "pointer");
  if (pointer === 0n || core[index] === "_") continue;
  // A handler's address has the Thumb bit set. The first word that is not one ends the table.
  const handler = pointer & 1n ? firmware.functions.getAt(pointer) : null;
  if (handler?.address !== pointer - 1n) break;
  const name = core[index] ?? `IRQ${index - 16}`;
  vectors.set(handler.address, [...vectors.get(handler.address) ?? [], name]);
}
const handlers = [...vectors].map(([address, names]) => {
  const name = `${names.length > 1 ? "Default" : names[0]}_Handler`;
  return { address, name: firmware.names.setName(address, name, { unique: true }).new };
});

const peripherals = firmware.xrefs.toEa({ start: 0x40000000n, end: 0x60000000n })
  .filter(({ kind }) => kind === "read" || kind === "write")
  .map(({ to, kind, function: user }) => ({ register: to, kind, function: user?.name }));
return { stackTop: firmware.bytes.getValueAt(imageBase, "pointer"), handlers, peripherals };
