// TypeScript refuses what might be wrong. These tell whether it might also be right.
import { ts } from "ts-morph";

const { TypeFlags } = ts;
const OPEN = TypeFlags.Any | TypeFlags.Unknown | TypeFlags.Never | TypeFlags.Instantiable |
  TypeFlags.NonPrimitive | TypeFlags.Null | TypeFlags.Undefined;

export function membersOf(type: ts.Type): ts.Type[] {
  return type.isUnion() ? type.types : [type];
}

/** Whether a type says nothing of its value, as `unknown` and `{}` do. */
export function isOpen(type: ts.Type): boolean {
  if (type.flags & OPEN) return true;
  return Boolean(type.flags & TypeFlags.Object) && type.getProperties().length === 0 &&
    type.getCallSignatures().length === 0;
}

/** Whether some value of `source` is also one of `target`. */
export function mayFit(
  types: ts.TypeChecker,
  source: ts.Type,
  target: ts.Type,
  depth = 0,
): boolean {
  if (depth > 3 || isOpen(source) || target.flags & OPEN) return true;
  if (source.isUnion()) return source.types.some((one) => mayFit(types, one, target, depth));
  if (target.isUnion()) return target.types.some((one) => mayFit(types, source, one, depth));
  if (types.isTypeAssignableTo(source, target)) return true;
  if (!(source.flags & target.flags & TypeFlags.Object)) {
    return !(source.flags & TypeFlags.Object) && types.isTypeAssignableTo(target, source);
  }
  const fits = (from?: ts.Type, to?: ts.Type) => !from || !to || mayFit(types, from, to, depth + 1);
  if (source.getNumberIndexType() && types.isArrayLikeType(target)) {
    return fits(source.getNumberIndexType(), target.getNumberIndexType());
  }
  const [wanted] = target.getCallSignatures();
  if (wanted) {
    const returns = wanted.getReturnType();
    return source.getCallSignatures().some((given) =>
      depth > 0 || returns.flags & TypeFlags.Void || fits(given.getReturnType(), returns)
    );
  }
  return target.getProperties().every((field) => {
    const given = source.getProperties().find((one) => one.escapedName === field.escapedName);
    if (!given) return Boolean(field.flags & ts.SymbolFlags.Optional);
    return fits(types.getTypeOfSymbol(given), types.getTypeOfSymbol(field));
  });
}

/** Whether some overload may take these arguments. */
export function mayTake(
  types: ts.TypeChecker,
  call: ts.CallExpression | ts.NewExpression,
): boolean {
  const callee = types.getTypeAtLocation(call.expression);
  const given = call.arguments ?? [];
  if (callee.isUnion() || given.some(ts.isSpreadElement)) return true;
  const all = ts.isNewExpression(call)
    ? callee.getConstructSignatures()
    : callee.getCallSignatures();
  return all.some((signature) => {
    const isVariadic = signature.declaration && ts.hasRestParameter(signature.declaration);
    return (isVariadic || given.length <= signature.parameters.length) &&
      given.every((argument, index) =>
        mayFit(
          types,
          types.getTypeAtLocation(argument),
          signature.getTypeParameterAtPosition(index),
        )
      );
  });
}

function kindOf(type: ts.Type): string {
  if (isOpen(type)) return "open";
  if (type.flags & TypeFlags.BigIntLike) return "bigint";
  if (type.flags & TypeFlags.StringLike) return "string";
  const isNumeric = type.flags & (TypeFlags.NumberLike | TypeFlags.BooleanLike);
  return isNumeric || type.getSymbol()?.name === "Date" ? "number" : "other";
}

/** Whether an operator may give a meaningful result for these operands. */
export function mayOperate(types: ts.TypeChecker, node: ts.BinaryExpression): boolean {
  const operator = node.operatorToken.getText();
  const kinds = (side: ts.Node) => membersOf(types.getTypeAtLocation(side)).map(kindOf);
  return kinds(node.left).some((left) =>
    kinds(node.right).some((right) => {
      const both = [left, right];
      if (both.includes("open")) return true;
      if (both.includes("string")) return operator[0] === "+" || /^[<>]=?$/.test(operator);
      if (both.includes("other") || (left === "bigint" && operator.startsWith(">>>"))) return false;
      return left === right || /^[<>]=?$/.test(operator);
    })
  );
}

/** Whether it may make sense to compare these. `isLoose` is for `==`, which converts. */
export function mayCompare(types: ts.TypeChecker, sides: ts.Node[], isLoose: boolean): boolean {
  // Narrowing does not see what a callback assigns, so a variable has its declared type.
  const [left, right] = sides.map((side) => {
    const symbol = ts.isIdentifier(side) ? types.getSymbolAtLocation(side) : undefined;
    return symbol ? types.getTypeOfSymbol(symbol) : types.getTypeAtLocation(side);
  });
  if (mayFit(types, left, right) || mayFit(types, right, left)) return true;
  const [one, other] = [left, right].map((type) => kindOf(membersOf(type)[0]));
  if (one !== other) return isLoose && one !== "other" && other !== "other";
  // A setting such as `const mode = "a"` is meant to differ. A word that no `kind` has is a slip.
  return one !== "string" || !(left.isUnion() || right.isUnion());
}
