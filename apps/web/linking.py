"""Joining JavaScript modules into one script, for a page that has no files beside it, or a site that wants few.

The modules need no such step to run. This handles only what they use: named imports and exports, with no cycles.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from sspx.apps import compression
from sspx.files import atomic_path

WEB = Path(__file__).parent
DECODER, ELEMENT, WORKER = WEB / "decoder/sspx.js", WEB / "element/sspx-image.js", WEB / "element/sspx-worker.js"
WEIGHTS_LOCATION, WORKER_LOCATION = WEB / "decoder/weights-location.js", WEB / "element/worker-location.js"

_IMPORT = re.compile(r'^import \{([^}]*)\} from "([^"]+)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?:\{([^}]*)\};|(?=(?:async )?\w+\*? (\w+|\[[^\]]*\])))", re.MULTILINE)


def link(entry: Path, substitutes: Mapping[Path, str], *, exports: bool = False) -> str:
    """One script that runs a module after all that it imports. `substitutes` gives other text for some of them.

    With `exports`, the script is a module with the entry's exports.
    """
    replaced = {path.resolve(): source for path, source in substitutes.items()}
    variables: dict[Path, str] = {}
    parts = ['"use strict";']

    def add(path: Path) -> str:
        """Append a module as a function that returns its exports, whose names are the result."""

        def take(found: re.Match[str]) -> str:
            if (imported := (path.parent / found[2]).resolve()) not in variables:
                add(imported)
            return f"const {{{found[1].replace(' as ', ': ')}}} = {variables[imported]};"

        source = _IMPORT.sub(take, replaced.get(path) or path.read_text(encoding="utf-8"))
        names = ", ".join(re.findall(r"\w+", " ".join(map("".join, _EXPORT.findall(source)))))
        variables[path] = f"module{len(variables)}"
        parts.append(f"const {variables[path]} = (() => {{\n{_EXPORT.sub('', source)}\nreturn {{ {names} }};\n}})();")
        return names

    names = add(entry.resolve())
    if exports:
        parts.append(f"export const {{ {names} }} = {variables[entry.resolve()]};")
    return "\n\n".join(parts) + "\n"


def copy_decoder(folder: Path | str) -> None:
    """Write what a web site or a Node.js program needs to decode .sspx files. An earlier copy is replaced.

    The folder gets ``sspx-image.js``, the element, with its ``sspx-worker.js``; ``sspx.mjs``, the decoder alone; and
    ``sspx-weights/``.
    """
    beside = {WEIGHTS_LOCATION: 'export const weightsUrl = (file) => new URL("sspx-weights/" + file, import.meta.url);'}
    scripts = {"sspx.mjs": DECODER, ELEMENT.name: ELEMENT, WORKER.name: WORKER}
    files = {name: link(entry, beside, exports=True).encode() for name, entry in scripts.items()}
    files |= {f"sspx-weights/{path.name}": path.read_bytes() for path in compression.weight_files()}
    Path(folder, "sspx-weights").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        with atomic_path(Path(folder, name)) as draft:
            draft.write_bytes(content)
