"""Bytes to text."""

from pathlib import Path

from lc_integrations.readers.problems import PathLike, UnreadableFile, opened

MAX_TEXT_BYTES = 200_000_000
END_MARK = b"\x1a"  # What `copy` appends on Windows.


def read_text(path: PathLike) -> str:
    """A file's text, whatever its encoding, with `\\n` line ends and no byte order mark."""
    with opened(Path(path), MAX_TEXT_BYTES) as file:
        data = file.read().removesuffix(END_MARK)
    text = data.decode(encoding_of(path, data), "replace")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff")


def encoding_of(path: PathLike, data: bytes) -> str:
    """The encoding of a file that is `data`, or starts with it."""
    import chardet

    if _is_damaged_utf8(data):
        return "utf-8"
    encoding = chardet.detect(
        data.replace(b"\x1b[", b" ["),  # A log's colour codes would count as binary.
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        max_bytes=MAX_TEXT_BYTES,
        prefer_superset=not data.isascii(),  # After an ASCII start comes UTF-8, not Windows-1252.
    )["encoding"]
    if encoding is None:
        raise UnreadableFile(
            path, "It is binary, or text in an unknown encoding. Save it as UTF-8 text, HTML, PDF or DOCX."
        )
    return "utf-8" if encoding == "ascii" else encoding


def _is_damaged_utf8(data: bytes) -> bool:
    """For one stray byte among many valid sequences chardet names a code page, which would garble them all."""
    text = data.decode(errors="ignore")
    valid_bytes = len(text.encode())
    return b"\0" not in data and 0 < 3 * (len(data) - valid_bytes) <= valid_bytes - len(text)
