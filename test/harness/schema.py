"""Holds the client's JSON to docs/report.schema.json, and refuses members that it does not declare.

The fixtures check every report that a test gets. The validator is far slower than a run, so of the
items that stand in one place and have one shape, it sees only the first.
"""

import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import]

from . import ROOT

DEFINITIONS = json.loads((ROOT / "docs/report.schema.json").read_text())["$defs"]
for _definition in DEFINITIONS.values():
    if "properties" in _definition:
        _definition["additionalProperties"] = False

# The members whose value the schema restricts, and not only their type.
_ENUMERATED = {name for definition in DEFINITIONS.values()
               for name, member in definition.get("properties", {}).items()
               if "enum" in member} | {"format", "status"}

_passed: set[object] = set()


def _thin(value: Any, place: tuple[str, ...], seen: set[object]) -> tuple[Any, object]:
    """The value less the items of a shape already seen, and the whole value's shape."""
    if isinstance(value, dict):
        members = {name: _thin(member, (*place, name), seen) for name, member in value.items()}
        return ({name: kept for name, (kept, _) in members.items()},
                tuple((name, shape) for name, (_, shape) in members.items()))
    if isinstance(value, list):
        items, shapes = [], set()
        for kept, shape in (_thin(item, (*place, "[]"), seen) for item in value):
            shapes.add(shape)
            if (place, shape) not in _passed and (place, shape) not in seen:
                seen.add((place, shape))
                items.append(kept)
        return items, frozenset(shapes)
    return value, repr(value) if place[-1] in _ENUMERATED else type(value)


@functools.cache
def _validator(kind: str, name: str) -> Any:
    return jsonschema.Draft202012Validator(
        {"$defs": DEFINITIONS, **DEFINITIONS[kind]["properties"][name]})


def check(kind: str, name: str, document: Any) -> Any:
    """Gives the document back. The kind is Commands, Pages, Operations or Tools."""
    seen: set[object] = set()
    errors = _validator(kind, name).iter_errors(_thin(document, (kind, name), seen)[0])
    faults = [f"{each.json_path}: {each.message[:200]}"
              for error in errors for each in (error, *error.context)]
    assert not faults, "\n".join([f"{name} does not fit docs/report.schema.json", *faults[:10]])
    _passed.update(seen)
    return document


def embedded(html: str) -> Any:
    """The JSON in an HTML report."""
    match = re.search(r'id="data">(.*?)</script>', html, re.DOTALL)
    assert match
    return json.loads(match[1])


def check_command(arguments: Sequence[object], output: object, directory: Path) -> None:
    """Checks the report of a command that has ended, if it is JSON or HTML."""
    words = [word for argument in arguments for word in str(argument).split("=", 1)]
    words = words[:words.index("--")] if "--" in words else words
    options = dict(zip(words, words[1:]))
    if path := options.get("-o", options.get("--output")):
        output = (directory / path).read_bytes() if (directory / path).is_file() else None
    text = output.decode(errors="replace") if isinstance(output, bytes) else output
    form = options.get("--format", "").lower()
    # A command that fails early writes nothing, or leaves a file as it was.
    if isinstance(text, str) and form == "json" and text.startswith('{"format"'):
        check("Commands", words[0], json.loads(text))
    elif isinstance(text, str) and form == "html" and text.endswith("</html>\n"):
        check("Pages", words[0], embedded(text))
