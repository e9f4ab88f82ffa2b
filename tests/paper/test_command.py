import json

from tests.cli.test_commands import whole_text


def test_the_quick_run_draws_every_figure_and_judges_every_claim(run, tmp_path):
    summary = json.loads(run("reproduce", "--quick", "--json").stdout)
    text, _ = whole_text(tmp_path / summary["report"])
    assert all(
        f"Fig. {number}." in text for number in ("3", "4a", "4b", "5a", "5b", "6", "7", "9a", "9b", "10")
    )
    statuses = {claim["claim"]: claim["status"] for claim in summary["claims"]}
    assert statuses["Small α and β give ⟨R⟩t over 80%."] == "holds"
    assert statuses["Small α and β give k below 2, as observed in people."] == "does not hold"
