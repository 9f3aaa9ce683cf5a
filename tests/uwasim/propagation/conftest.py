import pytest

from uwasim import read_arrivals, write_env


@pytest.fixture
def through_pelagic(tmp_path):
    """Bellhop's arrivals for an environment, from a fan of so many beams."""
    pelagic = pytest.importorskip("pelagic")

    def arrivals(environment, widest_deg, n_beams):
        write_env(environment, tmp_path / "case.env")
        case = pelagic.bellhop.load(tmp_path / "case.env").to_dict()
        case["bellhop"]["angles"] = {"from": -widest_deg, "to": widest_deg, "count": n_beams}
        pelagic.bellhop.Case.from_dict(case).run().write_native(tmp_path / "out")
        return read_arrivals(next(tmp_path.rglob("*.arr")))

    return arrivals
