// Walk callees bottom-up. Each function comes after those that it calls, so name them in this order.
// Asks: walk callees bottom-up, leaf functions first, understand a function and everything it calls, post-order, topological order, call tree
const root = db.functions.getAt("read_request");

const { edges } = db.functions.getCallGraph({ roots: [root] });
const callees = Map.groupBy(edges, (edge) => edge.from);
const own = new Set(db.functions.getAll().map((f) => f.address)); // not imports
const order: bigint[] = [];
function visit(address: bigint) {
  if (!own.delete(address)) return;
  for (const { to } of callees.get(address) ?? []) visit(to);
  order.push(address);
}
visit(root.address);

return order.map((address) => {
  const { name, callees, strings } = db.functions.getSummary(address);
  return { name, calls: callees.map((f) => f.name), strings };
});
