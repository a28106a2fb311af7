from hypothesis import given, settings
from hypothesis import strategies as st

from tagctl.classify import secrets
from tagctl.classify.secrets import MASK, mask_secrets
from tests.support.trials import examples

PIECES = [
    *("sk-", "hf_", "github_pat_", "xoxb-", "AKIA", "ASIA", "AIza", "123456789:AA", "eyJ"),
    *("-----BEGIN PRIVATE KEY-----", "Bearer ", "Authorization: Basic ", "API key = ", "passwd:"),
    *("Secret=", "TOKEN: ", "passphrase=", "access_key:"),
    *("DB_PASS=", "MYSQL_PWD=", "APP_KEY=", "X_AUTH=", "X_PAT=", "X_PSK=", "X_PIN=", "X_SALT="),
    *("X_CREDENTIALS=", "--token ", "password is ", "IDENTIFIED BY '", "PASSWORD '"),
]
TAILS = ["A1" * 8, "Ab" * 10, "a1" * 16, "abcdefgh.abcdefgh.a", "short"]


@settings(max_examples=examples(300))
@given(st.sampled_from(PIECES), st.sampled_from(TAILS))
def test_the_quick_look_passes_over_no_secret(start, tail):
    text = f"Use {start}{tail} now"
    slowly = secrets._WHOLE.sub(MASK, text)
    for _, pattern in secrets._AFTER_A_LABEL:
        slowly = pattern.sub(rf"\1{MASK}", slowly)
    assert mask_secrets(text) == slowly
