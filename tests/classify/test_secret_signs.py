from hypothesis import given, settings
from hypothesis import strategies as st

from tagctl.classify import secrets
from tagctl.classify.secrets import MASK, mask_secrets

PIECES = [
    *("sk-", "hf_", "github_pat_", "xoxb-", "AKIA", "ASIA", "AIza", "123456789:AA", "eyJ"),
    *("-----BEGIN PRIVATE KEY-----", "Bearer ", "Authorization: Basic ", "API key = ", "passwd:"),
    *("Secret=", "TOKEN: ", "passphrase=", "access_key:"),
]
TAILS = ["A1" * 8, "Ab" * 10, "a1" * 16, "abcdefgh.abcdefgh.a", "short"]


@settings(max_examples=200)
@given(st.sampled_from(PIECES), st.sampled_from(TAILS))
def test_the_quick_look_passes_over_no_secret(start, tail):
    text = f"Use {start}{tail} now"
    slowly = secrets._AFTER_A_LABEL.sub(rf"\1{MASK}", secrets._WHOLE.sub(MASK, text))
    assert mask_secrets(text) == slowly
