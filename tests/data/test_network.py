import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mirzoo as mz
from mirzoo.data.network import find_network


@pytest.fixture(scope="module")
def study():
    return mz.simulate_chu(4, 3, 20, time_course=True).study


def arcs(network):
    labels = (network.features["kind"] + " " + network.features["name"]).to_numpy()
    sources = np.r_[network.study.pairs.edge_mirna, network.link_regulator]
    return set(zip(labels[sources], labels[np.r_[network.edge_target, network.link_target]], strict=True))


def test_the_simulator_and_the_network_agree_on_what_is_possible():
    study, truth = mz.simulate_chu()
    ends = (truth[f"{end}_kind"] + " " + truth[end] for end in ("regulator", "target"))
    assert arcs(find_network(study)) == set(zip(*ends, strict=True)) and len(truth) == 22_240
    assert 350 < truth["active"].sum() < 450 and (truth["effect"][truth["mirna"].notna()] <= 0).all()


def test_a_seed_gives_one_network_for_any_number_of_samples():
    pd.testing.assert_frame_equal(*(mz.simulate_chu(4, 3, samples).truth for samples in (10, 30)))


@settings(max_examples=10, deadline=None)
@given(st.lists(st.booleans(), min_size=8, max_size=8))
def test_a_mask_removes_exactly_what_it_rules_out(study, allowed):
    mask = pd.DataFrame(np.reshape(allowed, (4, 2)), ["miR-1", "miR-2", "gene1", "gene4"], ["gene1", "gene2"])
    ruled_out = {pair for pair, allows in mask.stack().items() if not allows}
    expected = {arc for arc in arcs(find_network(study)) if tuple(end.split()[1] for end in arc) not in ruled_out}
    assert arcs(find_network(study, mask=mask)) == expected


def test_by_default_only_genes_with_a_protein_and_their_predicted_mirnas(study):
    predictions = pd.DataFrame({"mirna": ["miR-1", "miR-2"], "gene": ["gene1", "gene4"]})
    study = study.replace(protein=study.protein[:2], predictions=predictions, candidates="predicted")
    network = find_network(study)
    assert list(network.features["name"]) == ["miR-1", "gene1", "gene2", "gene1", "gene2"]
    assert any("2 of 4 genes" in note for note in network.notes)

    network = find_network(study.subset(genes=["gene1", "gene4"]), protein_regulators=["gene2"])
    assert {target for source, target in arcs(network) if source == "miRNA miR-2"} == {"mRNA gene4"}
    assert {source for source, _ in arcs(network) if "protein" in source} == {"protein gene2"}
    assert any("unoriented" in note and "gene4" in note for note in network.notes)


def test_scarce_and_constant_proteins_and_empty_samples_are_left_out_and_said(study):
    protein = study.protein.copy()
    protein.iloc[0, :12], protein.iloc[1], protein.iloc[2, 3], protein.iloc[:, -1] = np.nan, 5, np.nan, np.nan
    network = find_network(study.replace(protein=protein))
    assert list(network.features.query("kind == 'protein'")["name"]) == ["gene3", "gene4"]
    assert network.values.shape[1] == 19 and np.isfinite(network.values).all() and (~network.measured).sum() == 1
    for said in ("'sample20'", "fewer than 10 of the 19 samples: 'gene1'", "constant: 'gene2'", "1 protein values"):
        assert any(said in note for note in network.notes)
    row = np.flatnonzero(~network.measured.all(axis=1)[network.edge_target])[0]
    correlation = study.mirna.iloc[0].corr(np.log2(1 + protein.iloc[2]))
    assert network.model()["correlation"].get_value()[row] == pytest.approx(correlation)


def test_too_large_a_request_is_refused_with_its_cost():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 8))).rename(index="g{}".format, columns=str)
    study = mz.Study(values, values[:50].rename(index="m{}".format), protein=values)
    for function in (mz.models.chu, mz.methods.mbs):
        with pytest.raises(mz.InputError, match=r"4,725,000 possible edges.*hours.*GB.*--protein-regulators"):
            function(study)
    assert len(find_network(study, protein_regulators=["g1"]).link_target) == 50 + 2 * 1499


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protein_regulators": ["TP53"]}, "must list proteins such as 'gene1'"),
        ({"mask": pd.DataFrame(True, ["gene1"], ["miR-1"])}, "its columns the study's genes"),
        ({"mask": pd.DataFrame(0.5, ["miR-1"], ["gene1"])}, "True and False"),
        ({"library_size": "depth"}, "columns are 'group'"),
        ({"library_size": "time"}, "not a positive number for 'sample1'"),
    ],
    ids=["regulators", "turned mask", "mask of numbers", "no column", "zero size"],
)
def test_bad_options_are_refused(study, options, message):
    with pytest.raises(mz.InputError, match=message):
        find_network(study, **options)


def test_a_study_without_proteins_is_refused(study):
    with pytest.raises(mz.InputError, match="--protein"):
        mz.models.chu(study.replace(protein=None))
