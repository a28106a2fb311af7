import pytest

from tagctl.util.files import UnreadableFile, decode, encode_like

ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
MARKS = ["", "\ufeff"]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_rewritten_text_keeps_its_encoding_byte_order_and_mark(encoding, mark):
    text = "a: caf\u00e9\r\nb: \U0001f600\n"
    raw = (mark + text).encode(encoding)
    assert decode(raw, "file") == text
    assert b"".join(encode_like(raw, text.splitlines(keepends=True))) == raw


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_bad_bytes_are_named_by_line(encoding, mark):
    raw = f"{mark}a\nb\n\udc00c\n".encode(encoding, "surrogatepass")
    with pytest.raises(UnreadableFile, match=f"file:3: this is not valid {encoding.upper()}"):
        decode(raw, "file")
