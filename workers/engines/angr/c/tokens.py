"""Turns C declarations into tokens: comments, macros, conditions and `#pragma pack`.

Nothing here opens a file, so no declaration can read one.
"""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from engines.wire import EngineError

MAX_TOKENS = 1_000_000

_TOKEN = re.compile(
    r"""(?P<skip>[^\S\n]+|\\\r?\n|//[^\n]*|/\*.*?\*/)|\n"""
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|(?:[\w$]+::)*[\w$]+"""
    r"""|\.\.\.|<<|>>|<=|>=|==|!=|&&|\|\||/\*|.""",
    re.DOTALL | re.ASCII,
)
NAME = re.compile(r"[A-Za-z_$][\w$]*(?:::[\w$]+)*", re.ASCII)
_NUMBER = re.compile(r"(0x[\da-f]{1,32}|0b[01]{1,128}|0[0-7]{0,44}|[1-9]\d{0,39})[ul]*(?:i\d+)?")


def _divide(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


# From the loosest binding to the tightest.
_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << (b & 127), ">>": lambda a, b: a >> (b & 127)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda a, b: a - _divide(a, b) * b},
]
_UNARY = {"-": operator.neg, "+": operator.pos, "~": operator.invert, "!": operator.not_}


class Token(NamedTuple):
    text: str
    line: int
    # The `#pragma pack` in force.
    pack: int | None = None


def refuse(line: int, problem: str) -> NoReturn:
    raise EngineError("invalid_argument", f"Cannot parse the C at line {line}: {problem}.")


class Reader:
    """A place in a list of tokens. Past the end, every token is empty."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._end = Token("", tokens[-1].line if tokens else 1)
        self._index = 0

    def token(self, ahead: int = 0) -> Token:
        index = self._index + ahead
        return self._tokens[index] if index < len(self._tokens) else self._end

    def peek(self, ahead: int = 0) -> str:
        return self.token(ahead).text

    def take(self) -> str:
        self._index += 1
        return self.peek(-1)

    def accept(self, text: str) -> bool:
        return self.peek() == text and bool(self.take())

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.unexpected(f'"{text}"')

    def unexpected(self, wanted: str) -> NoReturn:
        found = ascii(self.peek()[:40]) if self.peek() else "the end"
        self.fail(f"expected {wanted} but found {found}")

    def fail(self, problem: str) -> NoReturn:
        refuse(self.token().line, problem)

    def constant(self) -> int:
        value = self._binary(0)
        if not self.accept("?"):
            return value
        then = self.constant()
        self.expect(":")
        otherwise = self.constant()
        return then if value else otherwise

    def named_constant(self) -> int:
        """In an `#if`, a name that is no macro is 0."""
        self.take()
        return 0

    def cast(self) -> int | None:
        """The value of a cast, if one follows the parenthesis just taken."""
        return None

    def _binary(self, level: int) -> int:
        if level == len(_LEVELS):
            return self.operand()
        value = self._binary(level + 1)
        while self.peek() in _LEVELS[level]:
            sign = self.take()
            right = self._binary(level + 1)
            if right == 0 and sign in ("/", "%"):
                self.fail("a constant divides by zero")
            value = int(_LEVELS[level][sign](value, right))
            if value.bit_length() > 128:
                self.fail("a constant is too large")
        return value

    def operand(self) -> int:
        text = self.peek()
        if text in _UNARY:
            return int(_UNARY[self.take()](self.operand()))
        if self.accept("("):
            value = self.cast()
            if value is None:
                value = self.constant()
                self.expect(")")
            return value
        if NAME.fullmatch(text):
            return self.named_constant()
        if len(text) > 2 and text[0] == "'":
            characters = self.take()[1:-1].encode().decode("unicode_escape", "replace")
            return int.from_bytes(characters.encode("latin-1", "replace")[:8])
        number = _NUMBER.fullmatch(text.lower())
        if not number:
            self.unexpected("a whole number")
        self.take()
        return int(number[1], 8 if number[1].isdigit() and number[1][0] == "0" else 0)


class _Preprocessor:
    def __init__(self) -> None:
        self.output: list[Token] = []
        self.macros: dict[str, tuple[list[str] | None, list[Token]]] = {}
        # For each open `#if`: whether this branch is taken, and whether any has been.
        self.branches: list[tuple[bool, bool]] = []
        self.packs: list[int | None] = [None]
        self.waiting: list[Token] = []
        self.steps = 0

    def active(self) -> bool:
        return all(taken for taken, _ in self.branches)

    def flush(self) -> None:
        expanded = self.expand(self.waiting, frozenset())
        self.output += [token._replace(pack=self.packs[-1]) for token in expanded]
        self.waiting = []

    def directive(self, tokens: list[Token], takes_arguments: bool) -> None:
        self.flush()
        line, word, rest = tokens[0].line, tokens[1].text, tokens[2:]
        words = [token.text for token in rest]
        if word in ("include", "include_next", "import", "embed"):
            refuse(line, f"#{word} is not allowed. Paste the declarations that you need instead")
        elif word in ("if", "ifdef", "ifndef"):
            taken = self.active() and self.holds(word, rest)
            self.branches.append((taken, taken))
        elif word in ("elif", "else", "endif"):
            if not self.branches:
                refuse(line, f"#{word} has no #if")
            _, done = self.branches.pop()
            if word != "endif":
                taken = not done and self.active() and (word == "else" or self.holds("if", rest))
                self.branches.append((taken, done or taken))
        elif not self.active():
            return
        elif word == "define" and takes_arguments and ")" in words:
            close = words.index(")")
            self.macros[words[0]] = (words[2:close:2], rest[close + 1 :])
        elif word == "define" and words:
            self.macros[words[0]] = (None, rest[1:])
        elif word == "undef" and words:
            self.macros.pop(words[0], None)
        elif word != "pragma":
            refuse(line, f"#{word[:40]} is not supported")
        elif words[:1] == ["pack"]:
            self.pack(line, [token.text for token in self.expand(rest, frozenset())])

    def pack(self, line: int, words: list[str]) -> None:
        sizes = [word for word in words if word[0].isdigit()]
        if "push" in words:
            self.packs.append(self.packs[-1])
        elif "pop" in words:
            self.packs = self.packs[:-1] or [None]
        elif not sizes:
            self.packs[-1] = None
        for size in sizes:
            if size not in ("1", "2", "4", "8", "16"):
                refuse(line, "#pragma pack takes 1, 2, 4, 8 or 16")
            self.packs[-1] = int(size)

    def holds(self, word: str, tokens: list[Token]) -> bool:
        if word != "if":
            return (Reader(tokens).peek() in self.macros) == (word == "ifdef")
        reader, replaced = Reader(tokens), list[Token]()
        while (token := reader.token()).text:
            if reader.take() == "defined":
                bracketed = reader.accept("(")
                token = token._replace(text="1" if reader.take() in self.macros else "0")
                if bracketed:
                    reader.expect(")")
            replaced.append(token)
        return Reader(self.expand(replaced, frozenset())).constant() != 0

    def expand(self, tokens: list[Token], inside: frozenset[str]) -> list[Token]:
        reader, result = Reader(tokens), list[Token]()
        while (token := reader.token()).text:
            reader.take()
            self.count(1)
            parameters, body = self.macros.get(token.text, (None, None))
            unapplied = parameters is not None and reader.peek() != "("
            if body is None or token.text in inside or unapplied:
                result.append(token)
                continue
            if parameters is not None:
                arguments = [self.expand(argument, inside) for argument in _arguments(reader)]
                values = dict(zip(parameters, arguments, strict=False))
                pieces = [values.get(part.text, [part]) for part in body]
                self.count(sum(map(len, pieces)))
                body = [part for piece in pieces for part in piece]
            body = [part._replace(line=token.line) for part in body]
            result += self.expand(body, inside | {token.text})
        return result

    def count(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_TOKENS:
            message = f"The C has over {MAX_TOKENS:,} tokens. Declare it in smaller parts."
            raise EngineError("too_large", message)


def _arguments(reader: Reader) -> list[list[Token]]:
    reader.expect("(")
    arguments: list[list[Token]] = [[]]
    depth = 0
    while depth or not reader.accept(")"):
        token = reader.token()
        if not reader.take():
            reader.unexpected('")"')
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and depth == 0:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments


def tokenize(source: str) -> list[Token]:
    preprocessor = _Preprocessor()
    number, line, takes_arguments = 1, list[Token](), False
    for match in _TOKEN.finditer(source + " \n"):
        text = match[0]
        if text == "/*":
            refuse(number, "a comment is not closed")
        if text == "\n":
            if len(line) > 1 and line[0].text == "#":
                preprocessor.directive(line, takes_arguments)
            elif preprocessor.active():
                preprocessor.waiting += line
            line = []
        elif not match["skip"]:
            if len(line) == 2:
                takes_arguments = source.startswith("(", match.end())
            line.append(Token(text, number))
        number += text.count("\n")
    if preprocessor.branches:
        refuse(number - 1, "an #if has no #endif")
    preprocessor.flush()
    return preprocessor.output
