"""The adapter's one way in."""

import json

from ida_domain import Database

from . import (  # noqa: F401 (importing a module registers its handlers)
    arguments,
    bytes,
    ctree,
    database,
    declarations,
    edits,
    entries,
    frames,
    functions,
    heads,
    imports,
    instructions,
    names,
    pseudocode,
    segments,
    types,
    variables,
    xrefs,
)
from .request import FORGETTERS, HANDLERS, Failure, Row, finish_analysis


def answer(db: Database, request: str) -> Row:
    asked = json.loads(request)
    handler, analysed = HANDLERS[asked["call"]]
    try:
        if analysed:
            finish_analysis()
        return {"result": handler(db, **asked["args"])}
    except Failure as failure:
        return {"error": {"code": failure.code, "message": str(failure)}}
    finally:
        for forget in FORGETTERS:
            forget()
