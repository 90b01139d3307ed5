"""Fails if a public name has no comment. Usage: check_reference.py XML_FOLDER, which Doxygen has written.

Public are the names in Ingot's namespaces, and the named functions of its classes. One comment serves a set of
overloads. The members of a plain struct, such as a layer's descriptor, are described by the struct or by its concept.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# They mean what they mean on the standard library's containers.
CONVENTIONAL = {"back", "begin", "contains", "data", "empty", "end", "pop_back", "reserve", "size"}
# If the reference lacks these, Doxygen has misread the headers.
LANDMARKS = {"ingot::conv2d", "ingot::load_model", "ingot::Network::run", "ingot::View::matrix"}


class Declaration(NamedTuple):
    name: str
    place: str
    has_comment: bool


def declaration(name: str, element: Element) -> Declaration:
    (location,) = element.iterfind("location")
    parts = [*element.iterfind("briefdescription"), *element.iterfind("detaileddescription")]
    text = "".join(piece for part in parts for piece in part.itertext())
    return Declaration(name, f"include/{location.get('file')}:{location.get('line')}", bool(text.strip()))


def declarations_in(compound: Element) -> Iterator[Declaration]:
    kind, scope = compound.get("kind"), compound.findtext("compoundname", "")
    if kind in ("file", "dir") or compound.get("prot", "public") != "public" or not scope.startswith("ingot"):
        return
    if kind != "namespace" and not scope.startswith("ingot::base::"):
        yield declaration(scope, compound)
    for member in compound.iter("memberdef"):
        name = member.findtext("name", "")
        is_special = name.startswith(("operator", "~")) or scope.endswith(f"::{name}") or name in CONVENTIONAL
        is_method = kind == "class" and member.get("kind") == "function" and member.get("prot") == "public"
        if kind == "namespace" or (is_method and not is_special):
            yield declaration(f"{scope}::{name}", member)


def faults_in(folder: Path) -> list[str]:
    compounds = (each for file in folder.glob("*.xml") for each in ElementTree.parse(file).iterfind("compounddef"))
    declarations = [each for compound in compounds for each in declarations_in(compound)]
    described = {each.name for each in declarations if each.has_comment}
    places = {each.place: each.name for each in declarations if each.name not in described}
    faults = [f"{place}: {name} has no comment" for place, name in sorted(places.items())]
    return faults + [f"the reference lacks {name}" for name in sorted(LANDMARKS - described)]


if __name__ == "__main__":
    sys.exit("\n".join(faults_in(Path(sys.argv[1]))) or None)
