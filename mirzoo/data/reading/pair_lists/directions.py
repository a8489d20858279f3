"""Whether a higher or a lower prediction score is the stronger."""

from __future__ import annotations

import re
import unicodedata

import pandas as pd

from mirzoo.errors import InputError

_FOLD_CHANGE = re.compile(r"context|mirsvr|\b(cwcs|tcs)\b")
_ENERGY = re.compile(r"energy|\b(mfe|dd?g|delta ?g|pita|rnahybrid)\b")
_P_VALUE = re.compile(r"\b(adj ?)?([pq] ?val(ue)?s?|p ?adj\w*|fdr|p(?! ct)|q|e ?value)\b|pval")
_FILTER = re.compile(rf"({_P_VALUE.pattern})\w* (0 ?0\d*|filter\w*|cut\w*|sig\w*)\b")  # as in targets_fdr_0.05.csv
_MINUS_LOG = re.compile(r"\b(neg(ative)?|minus|[mn])?(log|ln\b)")
_MORE_IS_STRONGER = re.compile(
    r"score|prob|confiden|conserv|sites?\b|count|\bnum|\bn\b|support|weight|strength|evidence|occupancy|likelihood"
    r"|p ?ct|mitg|bindingp|mirdb|mirtarget|miranda|microt|diana|pictar|elmmo|microcosm|mirwalk|targetscan|\d ?mer\b"
)


class UnknownDirectionError(InputError):
    """Nothing shows whether a source's higher or lower scores are the stronger."""


def infer_direction(source: str, description: str, scores: pd.Series) -> str:
    """Judge by the words that describe a source and the signs of its scores. Where they leave doubt, ask."""

    def ask(reason: str) -> InputError:
        return UnknownDirectionError(
            f"Is a higher or a lower score of {source!r} the stronger? {reason} (the scores run from "
            f"{scores.min():g} to {scores.max():g}). Say which with `directions={{{source!r}: 'lower'}}` or 'higher' "
            f"(--direction '{source}=lower')."
        )

    words = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", description).casefold())
    words = _FILTER.sub("", words)
    scores = scores.dropna()
    if scores.min() == scores.max() >= 0 or scores.isin([0, 1]).all():
        return "higher"
    negative = (scores < 0).sum() / (scores != 0).sum()
    if "percentile" in words:
        return "higher"
    if _P_VALUE.search(words):
        if _MINUS_LOG.search(words):
            return "lower" if negative > 0.5 else "higher"
        if not scores.between(0, 1).all():
            raise ask("It is named like a p-value but is not one")
        return "lower"
    if _FOLD_CHANGE.search(words):  # a predicted fall, so if none is negative the sign was dropped
        if 0 < negative <= 0.5:
            raise ask("Such scores are stronger when more negative, but most of these are positive")
        return "lower" if negative else "higher"
    if _ENERGY.search(words):
        if not negative:
            raise ask("Such scores are stronger when more negative, but none of these is negative")
        return "lower"
    if negative > 0.75:
        if re.search("targetscan|miranda", words.replace(" ", "")):  # multiMiR gives context and mirSVR scores so
            return "lower"
        raise ask("Its name is not a known one, and it is mostly negative")
    if re.search(r"\brank", words):
        raise ask("Ranks can run either way")
    if not _MORE_IS_STRONGER.search(words):
        raise ask("Its name does not say")
    return "higher"
