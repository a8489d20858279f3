"""The first screen: what was found, and whether to believe it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

from mirzoo.data.trouble import CHECK
from mirzoo.diagnostics.verdict import Problem
from mirzoo.reporting import cards
from mirzoo.reporting.summary import Results, best_targets_in, what_active_means, why_no_calls
from mirzoo.results import classification
from mirzoo.results.calls import LEVEL, called, distinct
from mirzoo.results.contents import recorded, shown_names
from mirzoo.results.controls import FAILED, judged_controls
from mirzoo.results.wording import counted, has_background
from mirzoo.results.wording import remarks as design_remarks

_SHOWN = 8

type State = Literal["good", "bad", "open", "plain"]


class Check(NamedTuple):
    question: str
    state: State
    answer: str
    detail: str
    section: str


class Leaders(NamedTuple):
    """The head of a ranked table. The first cell of each row leads to the full one."""

    title: str
    caption: str
    table: cards.Table
    action: Literal["search", "open"]
    rows: Sequence[int] = ()  # where each row is in the full table, if it opens


class Opening(NamedTuple):
    state: State
    study: list[str]
    headline: str
    advice: str
    checks: list[Check]
    problems: list[Problem]
    trouble: list[str]  # in the input, as found on reading it
    remarks: list[str]
    leaders: list[Leaders]


def of(results: Results) -> Opening:
    verdict = results.verdict
    if results.has_pairs:
        headline, advice, remarks = _headline(results), _advice(results), _remarks(results)
        checks, leaders = [_controls(results), _calls(results)], [_mirnas(results), _pairs(results)]
    else:
        _, *remarks, advice = classification.findings(results.fit)
        remarks += classification.doubts(results.fit)
        headline, checks, leaders = _gene_headline(results), _gene_checks(results), [_genes(results)]
    headline, advice = _warning(results) or (headline, advice)
    state: State = "bad" if not verdict else "good" if verdict.controls_passed else "open"
    checks = [_convergence(results), *checks]
    trouble = [note.removeprefix(CHECK) for note in recorded(results.fit, "notes", []) if note.startswith(CHECK)]
    return Opening(state, _study(results), headline, advice, checks, verdict.problems, trouble, remarks, leaders)


def _study(results: Results) -> list[str]:
    ranking, name = results.ranking, recorded(results.fit, "about", {}).get("name")
    samples = results.data.sizes.get("sample", 0)
    facts = [f"model {name}"] * bool(name) + [counted(samples, "sample")] * bool(samples)
    facts.append(counted(ranking["gene"].nunique(), "gene"))
    if results.has_pairs:
        facts += [
            results.regulators(len(distinct(results.mirnas))),
            counted(len(results.distinct_pairs), "candidate pair"),
        ]
    return facts


def _warning(results: Results) -> tuple[str, str] | None:
    """What takes the place of the findings if the verdict fails."""
    if fault := results.verdict.input_fault:
        return fault, "Do not use these results. Mend the input as described below, and fit again."
    if results.fit.attrs["engine"] == "mode":
        cut_short = " The run was interrupted during its controls." * ("controls_interrupted" in results.fit.attrs)
        return "A quick estimate, not a full fit", f"Every number below is provisional.{cut_short}"
    if not results.verdict.converged:
        return "Do not rely on this fit: it has not converged", "Every number below is provisional."
    if results.verdict.controls_passed is False:
        advice = "It finds too much in scrambled data, where nothing can be real. Quote only its q-values."
        if not results.has_pairs:
            advice = "It predicts held-out genes' labels no better than chance does. Do not quote its probabilities."
        return "The model failed its controls on these data", advice
    return None


def _headline(results: Results) -> str:
    calls = len(results.calls)
    if not results.has_controls:
        return f"A ranking of {counted(len(results.distinct_pairs), 'pair')}, not checked by controls"
    active = len(results.active)
    mirnas = f"{results.regulators(active)} {'is' if active == 1 else 'are'} active"
    if not calls:
        return f"{mirnas}, but no single pair can be called" if active else "No pair can be called from these data"
    pairs = f"{calls:,} miRNA–gene pair{' is' if calls == 1 else 's are'} called"
    return f"{pairs}, and {mirnas}" if active else pairs


def _advice(results: Results) -> str:
    if results.fit.attrs.get("controls_interrupted"):
        return "The run was interrupted during its controls, so nothing is called. Run it again, to its end."
    if not results.has_controls:
        return results.fit.attrs.get("why_no_controls") or (
            "On real data a model's own numbers can be far too sure, so nothing is called. "
            "`mirzoo fit` and `mz.analyze` run the controls."
        )
    if results.calls.empty:
        return " ".join([*why_no_calls(results), "The ranking still says where to look first."])
    return (
        "The checks pass. A call is an association that fits repression; expression data cannot show that it is direct."
    )


def _convergence(results: Results) -> Check:
    verdict, run, question = results.verdict, results.fit.attrs, "Did the fit converge?"
    if run["engine"] == "method":
        return Check(question, "plain", "Does not apply", "This method gives scores, and has no chains.", "record")
    if run["engine"] == "mode":
        return Check(question, "bad", "Not sampled", "There are no chains to judge.", "record")
    if not results.has_chains:
        detail = "A variational fit: its scores are a ranking, not probabilities."
    else:
        chains = f"{counted(int(run['chains']), 'chain')} of {counted(int(run['draws']), 'draw')}"
        detail = f"{chains} agree with one another." if verdict.converged else f"{chains} are not enough to trust."
    state: State = "good" if verdict.converged else "bad"
    return Check(question, state, "Yes" if verdict.converged else "No", detail, "convergence")


def _of_controls(results: Results, detail: str, section: str) -> Check:
    question, passed = "Did it pass its controls?", results.verdict.controls_passed
    if passed is None and classification.was_shuffled(results.fit):
        return Check(question, "open", "Undecided", "So few labels can neither confirm it nor refute it.", section)
    if passed is None:
        return Check(question, "open", "Not run", "Nothing shows how it behaves on scrambled data.", "record")
    yes = "None failed" if results.has_pairs and results.calls.empty else "Yes"  # with no call, they vouch for nothing
    return Check(question, "good" if passed else "bad", yes if passed else "No", detail, section)


def _controls(results: Results) -> Check:
    if not results.has_controls:
        return _of_controls(results, "", "")
    if fault := results.verdict.input_fault:
        return _of_controls(results, f"{fault}.", "evidence")
    table = judged_controls(results.fit)
    judged = table[table["result"].isin(["passed", "high", FAILED])]
    real, false = round(table["calls"].iloc[0]), round(max(judged["calls"], default=0))
    what = f"The model alone finds {counted(real, 'pair')}"
    if "probability" not in results.ranking:
        what = f"The top 1%'s score is reached by {counted(real, 'pair')}"
    detail = f"{what} in the real data, and {f'up to {false:,}' if false else 'none'} in scrambled copies."
    return _of_controls(results, detail, "evidence")


def _calls(results: Results) -> Check:
    calls, question = results.calls, "How many calls?"
    if not results.has_controls:
        return Check(question, "plain", "None", "Calls need q-values, which need controls.", "table")
    if calls.empty:
        best = results.ranking["q_value"].min()
        return Check(question, "plain", f"None at {LEVEL}", f"The best pair has q = {best:.2g}.", "table")
    ends = f"{results.regulators(calls[results.regulator].nunique())} and {counted(calls['gene'].nunique(), 'gene')}"
    return Check(question, "plain", f"{len(calls):,} at {LEVEL}", f"{ends}. About one in ten may be false.", "table")


def _remarks(results: Results) -> list[str]:
    shared = len(called(results.groups))
    remark = (
        f"For {counted(shared, 'gene')}, at least one of several miRNAs fits, and the data cannot say which. "
        "They are listed as groups, under Evidence."
    )
    return [remark] * bool(shared) + design_remarks(results.fit)


def _mirnas(results: Results) -> Leaders:
    active, everyone = results.active, distinct(results.mirnas)
    noun = "miRNA families" if results.regulator == "family" else "miRNAs"
    if len(active):
        title, caption = (
            f"Active {noun}",
            f"{len(active):,} of {len(everyone):,} at {LEVEL}. {what_active_means(results)}",
        )
    else:
        title = f"Leading {noun}"
        none = "None is active" if has_background(results.fit) else "None stands out from the others"
        caption = f"{none} at {LEVEL}." if results.has_controls else "Without controls, none is called active."
        caption += " These show the most repression."
    table = active if len(active) else everyone
    columns = [
        results.regulator,
        "q_value" if "q_value" in table else "score",
        "called_targets",
        best_targets_in(table),
    ]
    table = table.filter(columns).rename(columns={"called_targets": "calls", "best_symbols": "best_targets"})
    return Leaders(title, caption, cards.table(table.head(_SHOWN)), "search")


def _pairs(results: Results) -> Leaders:
    calls = results.calls
    table: pd.DataFrame = (calls if len(calls) else results.distinct_pairs).head(_SHOWN)
    strength = "probability" if "probability" in table else "score"
    table = table.assign(gene=shown_names(table)).filter([results.regulator, "gene", strength, "q_value", "effect"])
    shown = cards.table(table.dropna(axis=1, how="all"))
    if len(calls):
        return Leaders("Top pairs", "The best calls. Choose one to see its data.", shown, "open", table.index.tolist())
    return Leaders(
        "Best-ranked pairs", "Where to look first. These are not findings.", shown, "open", table.index.tolist()
    )


def _gene_headline(results: Results) -> str:
    likely, possible = (int((results.ranking["probability"] > level).sum()) for level in (classification.LIKELY, 0.5))
    if likely:
        return "1 gene looks like a direct target" if likely == 1 else f"{likely:,} genes look like direct targets"
    return f"{counted(possible, 'gene')} may be direct, but none clearly" if possible else "No gene looks direct"


def _gene_checks(results: Results) -> list[Check]:
    probability, level = results.ranking["probability"], classification.LIKELY
    answer = f"{(probability > 0.5).sum():,} above 0.5"
    detail = (
        f"Of {counted(len(probability), 'gene')}; {(probability > level).sum():,} have a probability above {level}."
    )
    better = "better" if results.verdict.controls_passed else "no better"
    return [
        _of_controls(results, f"Held-out genes' labels are predicted {better} than by chance.", "table"),
        Check("How many likely targets?", "plain", answer, detail, "table"),
    ]


def _genes(results: Results) -> Leaders:
    table = results.ranking.head(_SHOWN).filter(
        ["gene", "symbol", "probability", "label", "lowest_change", "lowest_at"]
    )
    caption = "The likeliest direct targets. Choose one to see its curve."
    return Leaders("Top genes", caption, cards.table(table.dropna(axis=1, how="all")), "open", table.index.tolist())
