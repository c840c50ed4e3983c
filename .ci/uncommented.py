#!/usr/bin/env python3
"""Fails if a public name in Doxygen's XML has no comment. Usage: uncommented.py XML_FOLDER"""

import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse


def has_comment(element: Element) -> bool:
    return any(element.find(f"{part}/para") is not None for part in ("briefdescription", "detaileddescription"))


def uncommented(parent: Element, place: str = "") -> Iterator[str]:
    for element in parent:
        if element.get("prot", "public") != "public":
            continue
        location = element.find("location")
        here = place if location is None else f"include/{location.get('file')}:{location.get('line')}"
        is_name = element.tag in ("compounddef", "memberdef", "enumvalue")
        if is_name and element.get("kind") not in ("file", "dir") and not has_comment(element):
            yield f"{here}: {element.findtext('name') or element.findtext('compoundname')} has no comment"
        yield from uncommented(element, here)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    pages = [folder / f"{entry.get('refid')}.xml" for entry in parse(folder / "index.xml").getroot()]
    faults = {fault for page in pages for fault in uncommented(parse(page).getroot())}
    sys.exit("\n".join(sorted(faults)) or (None if pages else "Doxygen found no header"))
