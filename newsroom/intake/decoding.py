"""A feed's bytes as text. A broken byte costs its own character and no more."""

import codecs
import re
from contextlib import suppress

DAMAGE = "\ufffd"  # marks where a byte was broken
_BOMS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
_BOMS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_BOMS |= {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}
# Publishers name the standard and use its extension.
_EXTENSIONS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_DECLARATION = re.compile(rb"""<\?xml[^>]{0,100}encoding\s*=\s*["']([\w-]+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_BROKEN = re.compile("[\udc80-\udcff]+")
_FEW = 2  # more broken places, and no sound one, mean another encoding


def trimmed(body: bytes) -> bytes:
    return body.removeprefix(codecs.BOM_UTF8).lstrip()


def decode(body: bytes, content_type: str = "") -> str:
    body = trimmed(body)
    if bom := next(filter(body.startswith, _BOMS), None):
        return body.decode(_BOMS[bom], "replace").lstrip()
    text = body.decode(errors="surrogateescape")
    sound, broken = _BROKEN.subn("", text)
    wide = len(sound) - len(sound.encode("ascii", "ignore"))
    # Other encodings are hardly ever valid UTF-8 by chance, so that outweighs a label.
    if wide <= 4 * broken:
        if named := _named(body, content_type):
            return min((body.decode(name, "replace") for name in named), key=_damage)
        if broken > max(wide, _FEW):
            return body.decode("cp1252", "replace")
    if not broken:
        return text
    cut_off = {0xC2, 0xC3, 0xE2, 0xF0, *(letter.encode()[0] for letter in set(sound))}

    def mark(match: re.Match[str]) -> str:
        """A lone byte that starts no letter of this text was pasted in from Windows."""
        first, *more = run = match[0].encode(errors="surrogateescape")
        return DAMAGE + ("" if more or first in cut_off else run.decode("cp1252", "ignore"))

    return _BROKEN.sub(mark, text)


def _damage(text: str) -> int:
    return text.count(DAMAGE)


def _named(body: bytes, content_type: str) -> list[str]:
    """The encodings other than Unicode's that the server, then the document, names."""
    served, declared = _CHARSET.search(content_type), _DECLARATION.match(body)
    names = []
    for label in filter(None, (served and served[1], declared and declared[1].decode())):
        with suppress(LookupError, UnicodeError):
            name = codecs.lookup(label).name
            if not name.startswith(("utf", "ascii")) and b"<a>".decode(name, "replace") == "<a>":
                names.append(_EXTENSIONS.get(name, name))
    return names
