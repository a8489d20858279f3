"""The last line of a report, by which an unedited one is known."""

from pathlib import Path
from zlib import crc32

import xarray as xr

from mirzoo.diagnostics.tables.contents import fingerprint


def is_report_of(fit: xr.DataTree, path: Path) -> bool:
    """Whether the file is a report of this fit that nobody has edited, so that replacing it loses nothing."""
    if not path.expanduser().is_file():
        return False
    content, length = path.expanduser().read_bytes(), len(seal(fit, b""))
    return content[-length:] == seal(fit, content[:-length])


def seal(fit: xr.DataTree, page: bytes) -> bytes:
    return f"\n<!-- {crc32(page, fingerprint(fit)):08x} -->\n".encode()
