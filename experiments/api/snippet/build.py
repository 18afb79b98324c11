"""`make snippet`: joins and minifies `source/` into `built/`, which is committed so that only those
who change the snippet need Node.js."""

import hashlib
import json
import subprocess
from pathlib import Path

FOLDER = Path(__file__).parent
_COMPRESS = "passes=3,pure_getters,lhs_constants=false"
TERSER = ["npx", "--yes", "terser@5.51.4", "--ecma", "2021", "-m", "-c", _COMPRESS]

# After `helpers`, in the order that compresses best.
_CORE = (
    "dom",
    "basics",
    "helpers",
    "history",
    "conversions",
    "context",
    "shapes",
    "cards",
    "reading",
    "page",
    "counting",
    "service",
)
SCRIPTS = {
    "snippet": (*_CORE, "start"),
    "snippet-with-selectors": (*_CORE, "marking", "selectors", "start"),
}
# Loaded on demand. A reader may hold an older snippet, so keep what they export compatible.
_WRITER = ("dom", "headlines", "pictures", "variants", "templates")
_OVERLAY = "pass slots trying layer badges panel lists pointing toolbar start"
MODULES = {
    "reading": ("helpers", "article", "engagement"),
    "writer": _WRITER,
    "overlay": (
        *(*_WRITER, "helpers", "shapes", "cards", "context", "marking"),
        *(f"overlay/{part}" for part in _OVERLAY.split()),
    ),
    "debug": ("debug",),
}
# Properties that neither the browser, the service nor a module knows.
_PRIVATE = "element|cards?|shapes|keep|templates|fixed|owned|shape|structure|look|timer|seen|picked"


def _source(parts: tuple[str, ...]) -> str:
    code = "".join((FOLDER / "source" / f"{part}.js").read_text("utf-8") for part in parts)
    style = (FOLDER / "source" / "overlay" / "style.css").read_text("utf-8")
    return code.replace("STYLE_SHEET", json.dumps(style))


def fingerprint() -> str:
    """Of the source. A test compares it with the one that was built."""
    source = "".join(map(_source, (SCRIPTS | MODULES).values()))
    return hashlib.sha256(source.encode()).hexdigest()


def build() -> None:
    for name, parts in (SCRIPTS | MODULES).items():
        code = _source(parts) if name in MODULES else f"(() => {{{_source(parts)}}})();"
        code = code.replace("const ", "let ")  # one keyword compresses better than two
        output = ["-o", str(FOLDER / "built" / f"{name}.min.js")]
        private = ["--mangle-props", f"builtins,regex=/^({_PRIVATE})$/"]
        kind = ["--module"] if name in MODULES else private
        subprocess.run([*TERSER, *kind, *output], input=code.encode(), check=True)
    (FOLDER / "built" / "source.sha256").write_text(fingerprint() + "\n")


if __name__ == "__main__":
    build()
