"""Taking a miRNA's name apart."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from mirzoo.io.names.kinds import is_mirna
from mirzoo.io.names.spelling import feature_key, without_coordinates

ACCESSION = re.compile(r"MIMAT\d{7}", re.I)
_DECORATION = re.compile(
    r"[\s_|.,;-]*mimat\d{7}.*"  # the rest of a FASTA header
    r"|\s*[|(].*"  # NanoString's |0, microT's (18)
    r"|(_[sx])?_st$|_v\d+(\.\d)?$"  # Affymetrix, Agilent
    r"|[._]mature$"  # ShortStack
    r"|[-_]\d{6,7}(_mir)?$"  # TaqMan assay numbers
    r"|(_([lr][-+]\d+)+|_\dss\w+)+$"  # LC Sciences' isoforms, such as _R+1
)
_PREFIX = re.compile(r"([a-z]{2,5}\d{0,2})-(?=mir|let|lin|lsy|bantam|novel)")
_WORD = re.compile(r"(micro-?rna|mirna|mir|let|lin|lsy)-?(?=\d)")
_NEXT_MEMBER = re.compile(r"(?<=\d|[a-z*])-(?=(?:[a-z]{3}-)?(?:mir|let)-?\d)|(?<=-[35]p)-(?=\d\w+)")
_PAIR = re.compile(r"([a-z]{3}-(?:mir|let)-[-\da-z]+)[_|:]([a-z]{3}-(?:mir|let)-[-\da-z]+)", re.I)
_LETTERS = re.compile(r"(\d+)([a-z](?:/[a-z])+)(-[35]p)?(?![\da-z])")
_ARM = re.compile(r"(-[35]p|\*)$")


class Key(NamedTuple):
    """`hsa-miR-21-5p` is `("hsa", "mir-21-5p")` in every spelling. The prefix is empty where none is written."""

    prefix: str
    body: str

    @property
    def has_arm(self) -> bool:
        return _ARM.search(self.body) is not None

    def without_arm(self) -> Key:
        return self._replace(body=_ARM.sub("", self.body))

    def without_copy(self) -> Key:
        """`let-7a-2` is the second gene that makes `let-7a`."""
        return self._replace(body=re.sub(r"^((?:mir|let)-\d+[a-z]*)-\d+$", r"\1", self.body))


# TargetScan 8 still has the human names that miRBase 22 changed, and miRBase's own aliases end before that release.
_RENAMED_IN_22 = {
    **{name: f"{name}-3p" for name in ("137", "147b", "320a", "375", "520b", "520e", "549a", "1912")},
    **{name: f"{name}-5p" for name in ("190b", "217", "498", "526a")},
    **{"3591-3p": "122b-3p", "3591-5p": "122b-5p"},
}
OTHER_NAME = {
    Key("hsa", f"mir-{one}"): Key("hsa", f"mir-{other}")
    for names in _RENAMED_IN_22.items()
    for one, other in (names, names[::-1])
}


def keys_of(name: str) -> list[Key]:
    """One key, or one for each member of `a/b`, `a+b`, `199a/b-3p` and `MIR15A_MIR16`. An accession alone has none."""
    text = _DECORATION.sub("", feature_key(_without_precursor(without_coordinates(name))).lstrip(">"))
    text = _LETTERS.sub(lambda run: "/".join(run[1] + one + (run[3] or "") for one in run[2].split("/")), text)
    if "-" not in text:  # R has turned a star into a full stop
        text = re.sub(r"\.$", "*", text)
    text = re.sub(r"[-_.]?(star|#|∗)$", "*", re.sub(r"^[acgtu]{7}[_,]", "", text))
    keys: list[Key] = []
    for part in re.split(r"\s*[/+;,]+\s*", text):
        part = re.sub(r"[-._\s]+", "-", part).strip("-")
        start = found.end() if (found := _PREFIX.match(part)) else 0
        first, *others = _NEXT_MEMBER.split(part[start:])
        for member in filter(None, [part[:start] + first, *others]):
            keys.append(_key(member, keys[-1] if keys else None))
    return keys


def are_precursors(names: Sequence[str]) -> bool:
    """Whether a table names hairpins, as TCGA does: all `mir`, not `miR`, and none with an arm."""
    if not any("mir" in name for name in names) or any("miR" in name for name in names):
        return False
    return not any(key.has_arm for name in names if is_mirna(name) for key in keys_of(name)[:1])


def without_variant(name: str) -> str:
    """TargetScan's `hsa-miR-101-3p.1` is `hsa-miR-101-3p`, read from another start."""
    return re.sub(r"\.\d(?=/|$)", "", name) if "-" in name else name


def _without_precursor(name: str) -> str:
    """`hsa-mir-21|hsa-miR-21-3p` is the mature miRNA alone."""
    parts = both.groups() if (both := _PAIR.fullmatch(name)) else ()
    mature = [part for part in parts if "miR" in part or _ARM.search(part)]
    return mature[0] if len(mature) == 1 else name


def _key(member: str, before: Key | None) -> Key:
    """A later member takes what it does not spell out from the one before it."""
    found = _PREFIX.match(member)
    prefix, body = (found[1], member[found.end() :]) if found else (before.prefix if before else "", member)
    if word := _WORD.match(body):
        body = f"{'mir' if word[1].startswith('mi') else word[1]}-{body[word.end() :]}"
    elif before and body[0].isdigit():
        body = f"{'let' if before.body.startswith('let') and re.match(r'7[a-z]?(-|$)', body) else 'mir'}-{body}"
    return Key(prefix, body)
