import pytest

from mirzoo.readers.study import read_study
from mirzoo.simulate.cohort import SETTINGS, simulate_study

STUDY = simulate_study(genes=300).study


def trouble(mrna, mirna):
    return repr(read_study(mrna, mirna)).partition("Signs of trouble")[2]


@pytest.mark.parametrize("setting", SETTINGS)
def test_clean_studies_show_no_signs(setting):
    study = simulate_study(setting, samples=30, genes=200).study
    assert not trouble(study.mrna, study.mirna)


def test_swapped_samples_are_named():
    swapped = STUDY.mirna.rename(columns={"sample3": "sample8", "sample8": "sample3"})
    assert trouble(STUDY.mrna, swapped).count("swapped") == 1
    assert "'sample3' and 'sample8' may be swapped" in trouble(STUDY.mrna, swapped)


def test_a_failed_sample_and_a_copied_one_are_named():
    found = trouble(
        STUDY.mrna.assign(sample5=STUDY.mrna["sample5"] + 6), STUDY.mirna.assign(sample1=STUDY.mirna["sample2"])
    )
    assert "1 outlying mRNA samples" in found and "'sample5'" in found and "'sample1 and sample2'" in found


def test_few_shared_samples_are_pointed_out_in_a_notebook_too():
    study = read_study(STUDY.mrna.iloc[:, :35], STUDY.mirna.iloc[:, 25:])
    assert "Signs of trouble</strong><ul><li>only 10 samples are in both tables" in study._repr_html_()
