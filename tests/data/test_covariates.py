import numpy as np
import pandas as pd
import pytest

from mirzoo.data.covariates import blocks, covariate_basis, describe_covariates
from mirzoo.data.study import Study
from mirzoo.errors import InputError

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "patient": np.repeat([11, 12, 13, 14, 15, 16], 2),
        "cell type": ["tumour", "normal"] * 6,
        "tumour": [1, 0] * 6,
        "rin.score": rng.normal(size=12),
        "day": np.repeat([0, 3, 7], 4),
        "sex": ["f"] * 11 + [None],
        "lab": "one",
        "barcode": list("abcdefghijkl"),
    }
)
STUDY = Study(pd.DataFrame(rng.normal(size=(4, 12))), pd.DataFrame(rng.normal(size=(2, 12))), samples=TABLE)


@pytest.mark.parametrize("formula", ["cell type + rin.score", "~ `cell type` + rin.score", "0 + tumour + rin.score"])
def test_the_basis_is_orthonormal_and_spans_the_intercept_and_terms(formula):
    basis = covariate_basis(STUDY, formula)
    np.testing.assert_allclose(basis.T @ basis, np.eye(3), atol=1e-12)
    np.testing.assert_allclose(basis[:, 0], 12**-0.5)
    terms = TABLE[["tumour", "rin.score"]].to_numpy()
    np.testing.assert_allclose(basis @ basis.T @ terms, terms, atol=1e-12)


def test_numbered_patients_are_groups_and_the_blocks_of_a_paired_design():
    assert covariate_basis(STUDY, "patient + cell type").shape == (12, 7)
    assert blocks(STUDY, "cell type + patient").tolist() == np.repeat(range(6), 2).tolist()
    assert describe_covariates(STUDY, "patient + tumour") == "Covariates: patient (6 groups), tumour (slope)."
    assert blocks(STUDY, "cell type") is None and blocks(STUDY, "I(patient)") is None and blocks(STUDY, None) is None


def test_other_repeated_whole_numbers_are_a_slope_with_a_warning():
    with pytest.warns(UserWarning, match=r"C\(day\)"):
        assert covariate_basis(STUDY, "day").shape == (12, 2)
    assert covariate_basis(STUDY, "C(day)").shape == (12, 3)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("bach", "no column 'bach'.*'patient'"),
        ("log(bach)", "bach"),
        ("sex", "'sex' is missing for 1 of 12 samples: '11'"),
        ("lab", "same in every sample"),
        ("rin.score + cell type + tumour", "singular: 'cell type', 'tumour' cannot"),
        ("barcode", "leaves 0; at least 3"),
        ("log(day)", "not finite"),
        ("gene ~ day", "more than one part"),
        ('C(day, "A")', "Cannot use the covariates"),
        ("C(day, print)", "no column 'print'"),
        ("(day", "Cannot use the covariates"),
    ],
)
def test_unusable_formulas_say_why(formula, message):
    with pytest.raises(InputError, match=message):
        covariate_basis(STUDY, formula)


@pytest.mark.parametrize("formula", ["Patient", "C(PATIENT)"])
def test_a_column_is_found_in_any_letter_case(formula):
    np.testing.assert_array_equal(covariate_basis(STUDY, formula), covariate_basis(STUDY, "patient"))


def test_a_formula_needs_a_sample_table():
    with pytest.raises(InputError, match="need a sample table"):
        covariate_basis(STUDY.replace(samples=None), "patient")


@pytest.mark.parametrize(
    "formula",
    [
        "I(open('{}', 'w').write('x') + day)",
        "I(np.savetxt('{}', day) or day)",
        "I(day + ('`' == open('{}', 'w').close() == '`'))",
        """center(day + (day == '") or open("{}", "w") or ("'))""",
        "I(day.to_csv('{}'))",
        "scale(day, _context='{}')",
        "I(day + 9**9**9**9)",
    ],
)
def test_a_formula_runs_no_other_code(formula, tmp_path):
    with pytest.raises(InputError, match="may hold column names"):
        covariate_basis(STUDY, formula.format(tmp_path / "written"))
    assert not (tmp_path / "written").exists()


def test_transforms_and_arithmetic_are_allowed():
    assert covariate_basis(STUDY, "np.log(day + 1) + I(day > 3) + poly(`rin.score`, degree=2)").shape == (12, 5)
    assert covariate_basis(STUDY, "I(day / 10**3) + C(cell type, levels=['tumour', 'normal'])").shape == (12, 3)
