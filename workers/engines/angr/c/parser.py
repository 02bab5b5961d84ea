"""Parses C declarations in the dialect that IDA's users write.

A standard C parser refuses most of it: `__int64`, calling conventions, attributes, an enum's base
type, and a struct's name without `struct`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from engines.angr.c import model as c
from engines.angr.c.builtin_types import builtin, is_builtin, scalar
from engines.angr.c.tokens import NAME, Reader, tokenize

MAX_SIZE = 1 << 32

_SCALARS = {"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned"}
_SCALARS |= {"_Bool", "__int128"}
_SIZED = {"__int8": "char", "__int16": "short", "__int32": "int", "__int64": "long long"}
_TAGS = ("struct", "union", "enum", "class")
_QUALIFIERS = ("const", "volatile")
_CONVENTIONS = {f"__{name}": f"__{name}" for name in ("cdecl", "stdcall", "fastcall", "thiscall")}
_CONVENTIONS |= dict.fromkeys(("WINAPI", "CALLBACK", "NTAPI", "APIENTRY"), "__stdcall")
_IGNORED = {"extern", "static", "inline", "register", "restrict", "__restrict", "__extension__"}
_IGNORED |= {"__noreturn", "_Noreturn", "__unaligned", "__cppobj", "__hidden", "__ptr64"}
_ATTRIBUTES = ("__attribute__", "__declspec", "_Alignas", "alignas")
KEYWORDS = {*_SCALARS, *_SIZED, *_TAGS[:3], *_QUALIFIERS, *_CONVENTIONS, *_IGNORED, *_ATTRIBUTES}
KEYWORDS |= {"typedef", "sizeof", "if", "else", "for", "while", "do", "switch", "case", "default"}
KEYWORDS |= {"break", "continue", "goto", "return"}

Wrap = Callable[[c.CType], c.CType]


class Scope(Protocol):
    """The types declared before."""

    target: c.Target

    def find(self, name: str) -> c.CType | None: ...
    def constant(self, name: str) -> int | None: ...


@dataclass
class _Modifiers:
    packed: bool = False
    aligned: int | None = None
    convention: str | None = None
    typedef: bool = False


class Parser(Reader):
    def __init__(self, source: str, scope: Scope) -> None:
        super().__init__(tokenize(source))
        self._scope = scope
        self._target = scope.target
        self._constants: dict[str, int] = {}
        # Types that this source has named, defined or not.
        self.named: dict[str, c.CType] = {}
        # Those that it has defined, each after those that it holds.
        self.defined: dict[str, c.CType] = {}

    def declarations(self) -> None:
        while self.peek():
            if self.accept(";"):
                continue
            shared = _Modifiers()
            base = self._specifiers(shared)
            if isinstance(base, c.Enum) and not base.name and not shared.typedef:
                base.name = f"enum_{next(iter(base.values))}"
                self._define(base.name, base)
            while self.peek() not in (";", ""):
                name, type_ = self._declarator(base, replace(shared))
                if shared.typedef:
                    self._typedef(name, type_)
                if not self.accept(","):
                    break
            if self.peek():
                self.expect(";")

    def declaration(self) -> tuple[str | None, c.CType]:
        """One type, with or without a name."""
        modifiers = _Modifiers()
        name, type_ = self._declarator(self._specifiers(modifiers), modifiers)
        self.accept(";")
        if self.peek():
            self.unexpected("the end of the declaration")
        if self.defined or modifiers.typedef:
            self.fail("a type cannot be defined here. Declare it with types.parseDeclarations")
        return name, type_

    def _typedef(self, name: str | None, type_: c.CType) -> None:
        if name is None:
            self.unexpected("the typedef's name")
        if isinstance(type_, c.Record | c.Enum) and type_.name is None:
            type_.name = name
            self._define(name, type_)
        elif not (isinstance(type_, c.Record | c.Enum) and type_.name == name):
            self._define(name, c.Alias(name, type_))

    def _define(self, name: str, type_: c.CType) -> None:
        earlier = self.defined.get(name)
        if earlier is not None and not (isinstance(earlier, c.Alias) and earlier == type_):
            self.fail(f"{name} is defined twice")
        self.named[name] = self.defined[name] = type_

    def _find(self, name: str) -> c.CType | None:
        found = self.named.get(name) or self._scope.find(name)
        return found or (builtin(name, self._target) if is_builtin(name) else None)

    def _name(self) -> str | None:
        return self.take() if NAME.fullmatch(self.peek()) and self.peek() not in KEYWORDS else None

    def _modifiers(self, into: _Modifiers) -> None:
        while (word := self.peek()) in _IGNORED or word in _CONVENTIONS or word in _ATTRIBUTES:
            self.take()
            into.convention = _CONVENTIONS.get(word, into.convention)
            if word in ("_Alignas", "alignas"):
                into.aligned = self._alignment()
            elif word in _ATTRIBUTES:
                self._attribute(into)

    def _attribute(self, into: _Modifiers) -> None:
        self.expect("(")
        while not self.accept(")"):
            if self.peek() == "(":
                self._attribute(into)
                continue
            word = (self.take() or self.unexpected('")"')).strip("_")
            into.packed |= word == "packed"
            into.convention = _CONVENTIONS.get(f"__{word}", into.convention)
            if word in ("aligned", "align"):
                into.aligned = self._alignment() if self.peek() == "(" else 16
            elif word in ("vector_size", "mode"):
                self.fail(f"the attribute {word} is not supported. Use a plain type or an array")

    def _alignment(self) -> int:
        value = self.operand()
        if not 0 < value <= 1 << 16 or value & (value - 1):
            self.fail(f"an alignment of {value} is no power of two up to 65536")
        return value

    def _specifiers(self, modifiers: _Modifiers) -> c.CType:
        words: list[str] = []
        qualifiers: set[str] = set()
        base: c.CType | None = None
        while True:
            self._modifiers(modifiers)
            word = self.peek()
            if self.accept("typedef"):
                modifiers.typedef = True
            elif word in _QUALIFIERS:
                qualifiers.add(self.take())
            elif base is None and (word in _SCALARS or word in _SIZED):
                words += _SIZED.get(self.take(), word).split()
            elif base or words:
                break
            elif word in _TAGS:
                base = self._tagged(self.take())
            elif not NAME.fullmatch(word):
                self.unexpected("a type")
            elif base := self._find(word):
                self.take()
            else:
                self.fail(f"{word[:80]} is not a type. Declare it with types.parseDeclarations")
        base = base or scalar(words, self._target) or self.fail(f"{' '.join(words)} is no type")
        return c.Alias(" ".join(sorted(qualifiers)), base, True) if qualifiers else base

    def _tagged(self, keyword: str) -> c.CType:
        modifiers = _Modifiers()
        if keyword == "enum":
            self.accept("class")
        self._modifiers(modifiers)
        name = self._name()
        if keyword == "enum" and (self.peek() == "{" or (self.peek() == ":" and self._is_type(1))):
            return self._enum(name, modifiers)
        kind = "union" if keyword == "union" else "struct"
        if self.peek() == "{":
            return self._record(c.Record(kind, name), modifiers)
        if name is None:
            self.unexpected(f"the {keyword}'s name")
        found = self.named.get(name) or self._scope.find(name)
        if found is None and keyword == "enum":
            self.fail(f"enum {name} is not declared. Declare it with types.parseDeclarations")
        if isinstance(found, c.Record | c.Enum) and found.kind != keyword.replace("class", kind):
            self.fail(f"{name} is declared as {found.kind} {name}")
        return found or self.named.setdefault(name, c.Record(kind, name))

    def _record(self, record: c.Record, modifiers: _Modifiers) -> c.Record:
        if record.name:
            if record.name in self.defined:
                self.fail(f"{record.name} is defined twice")
            earlier = self.named.get(record.name)
            if isinstance(earlier, c.Record) and earlier.kind == record.kind:
                record = earlier
            self.named[record.name or ""] = record
        record.pack = self.token().pack
        self.expect("{")
        members: list[c.Member] = []
        while not self.accept("}"):
            if not self.accept(";"):
                members += self._members()
        self._modifiers(modifiers)
        for member in members:
            member.packed |= modifiers.packed
        record.aligned = modifiers.aligned
        c.place_members(record, members, self._target)
        names: set[str | None] = set()
        for member in c.flat_members(record):
            if member.name in names:
                self.fail(f"two members are called {member.name}")
            names.add(member.name)
        if record.size > MAX_SIZE:
            self.fail("a type is larger than 4 GB")
        if record.name:
            self._define(record.name, record)
        return record

    def _members(self) -> list[c.Member]:
        shared = _Modifiers()
        base = self._specifiers(shared)
        members: list[c.Member] = []
        while not members or self.accept(","):
            own = replace(shared)
            name, type_ = self._declarator(base, own)
            bits = self.constant() if self.accept(":") else None
            self._modifiers(own)
            if bits is None and name is None and not isinstance(c.plain(type_), c.Record):
                self.unexpected("a member's name")
            if bits is not None and not (
                isinstance(c.plain(type_), c.Scalar | c.Enum)
                and bool(name) <= bits <= c.required_size(type_) * 8
            ):
                self.fail(f"a bit-field of {c.spell(type_)} cannot have {bits} bits")
            members.append(c.Member(name, type_, bits, own.aligned, own.packed))
        self.expect(";")
        return members

    def _enum(self, name: str | None, modifiers: _Modifiers) -> c.Enum:
        base = c.plain(self._specifiers(_Modifiers())) if self.accept(":") else None
        values: dict[str, int] = {}
        value = -1
        self.expect("{")
        while not values or self.peek() != "}":
            member = self._name() or self.unexpected("the name of an enum's member")
            if member in self._constants:
                self.fail(f"{member} is defined twice")
            value = self.constant() if self.accept("=") else value + 1
            self._constants[member] = values[member] = value
            if not self.accept(","):
                break
        self.expect("}")
        self._modifiers(modifiers)
        low, high = min(values.values()), max(values.values())
        bits = max(high, ~low).bit_length() + (low < 0)
        explicit = base is not None or modifiers.packed
        if base is None:
            smallest = 8 if modifiers.packed else 32
            size = next((size for size in (8, 16, 32) if size >= max(bits, smallest)), 64)
            words = ["signed" if low < 0 else "unsigned", *_SIZED[f"__int{size}"].split()]
            base = scalar(words, self._target)
        if not isinstance(base, c.Scalar) or base.kind in ("void", "float"):
            self.fail("an enum's base must be an integer type")
        if max(high, ~low).bit_length() > base.size * 8:
            self.fail(f"a member's value does not fit in {base.name}")
        enum = c.Enum(name, base, values, explicit)
        if name:
            self._define(name, enum)
        return enum

    def _declarator(self, base: c.CType, modifiers: _Modifiers) -> tuple[str | None, c.CType]:
        name, wrap = self._shape(modifiers)
        self._modifiers(modifiers)
        return name, wrap(base)

    def _shape(self, modifiers: _Modifiers) -> tuple[str | None, Wrap]:
        """A declarator's name, and how it builds its type from the specifiers' type."""
        self._modifiers(modifiers)
        if self.accept("*"):
            qualifiers: set[str] = set()
            while self.peek() in _QUALIFIERS:
                qualifiers.add(self.take())
            name, rest = self._shape(modifiers)

            def point(to: c.CType) -> c.CType:
                pointer, words = c.Pointer(to, self._target.pointer), " ".join(sorted(qualifiers))
                return rest(c.Alias(words, pointer, True) if words else pointer)

            return name, point
        inner: Wrap | None = None
        if self.peek() == "(" and self.peek(1) != ")" and not self._is_type(1):
            self.take()
            name, inner = self._shape(modifiers)
            self.expect(")")
        else:
            name = self._name()
        suffixes: list[Wrap] = []
        while self.peek() in ("[", "("):
            suffixes.append(self._array() if self.take() == "[" else self._function(modifiers))

        def wrap(type_: c.CType) -> c.CType:
            for suffix in reversed(suffixes):
                type_ = suffix(type_)
            return inner(type_) if inner else type_

        return name, wrap

    def _array(self) -> Wrap:
        count = None if self.peek() == "]" else self.constant()
        self.expect("]")

        def wrap(element: c.CType) -> c.CType:
            if not 0 <= (count or 0) * max(c.required_size(element), 1) <= MAX_SIZE:
                self.fail(f"an array cannot have {count} elements")
            return c.Array(element, count)

        return wrap

    def _function(self, modifiers: _Modifiers) -> Wrap:
        parameters: list[tuple[str | None, c.CType]] = []
        variadic = False
        while self.peek() != ")" and not (variadic := self.accept("...")):
            own = _Modifiers()
            name, type_ = self._declarator(self._specifiers(own), own)
            found = c.plain(type_)
            if isinstance(found, c.Array | c.Prototype):
                to = found.element if isinstance(found, c.Array) else type_
                type_ = c.Pointer(to, self._target.pointer)
            if name and any(name == other for other, _ in parameters):
                self.fail(f"two parameters are called {name}")
            if name or parameters or not (isinstance(found, c.Scalar) and found.kind == "void"):
                c.required_size(type_)
                parameters.append((name, type_))
            if not self.accept(","):
                break
        self.expect(")")
        return lambda result: c.Prototype(result, tuple(parameters), variadic, modifiers.convention)

    def _is_type(self, ahead: int) -> bool:
        word = self.peek(ahead)
        starts = word in _SCALARS or word in _SIZED or word in _TAGS or word in _QUALIFIERS
        return starts or self._find(word) is not None

    def _type_name(self) -> c.CType:
        _, type_ = self._declarator(self._specifiers(_Modifiers()), _Modifiers())
        self.expect(")")
        return type_

    def named_constant(self) -> int:
        name = self.take()
        if name == "sizeof":
            self.expect("(")
            return c.required_size(self._type_name())
        value = self._constants.get(name)
        value = self._scope.constant(name) if value is None else value
        return self.fail(f"{name[:80]} is not a constant") if value is None else value

    def cast(self) -> int | None:
        if not self._is_type(0):
            return None
        type_ = c.plain(self._type_name())
        limit = 1 << c.required_size(type_) * 8
        value = self.operand() % limit
        signed = isinstance(type_, c.Scalar) and type_.kind != "unsigned"
        return value - limit if signed and value >= limit // 2 else value
