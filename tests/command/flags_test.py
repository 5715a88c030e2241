import pytest
from programs import refused


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gogles train a b", "did you mean goggles?"),
        ("goggles trian a b", "did you mean train?"),
        ("agent evaluate policy", "did you mean eval?"),
        ("goggles train a b --otu run", "'--otu' is not expected here; did you mean --out?"),
        ("goggles train a b --output=run", "did you mean --out?"),
        ("agent train --env pillar --out run --step 5", "did you mean --steps?"),
        ("pack --polcy file --out pilot", "did you mean --policy?"),
        ("pack --policy file --out pilot --limits 0.1", "--limits"),
        ("info file --zebra", "'--zebra' is not expected here (see visor info --help)"),
        ("goggles train a b", "--out is required (see visor goggles train --help)"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(tmp_path, words, message):
    refused(words.split(), message, status=2, cwd=tmp_path)
