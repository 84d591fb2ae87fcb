"""Finds where a link or an e-mail address ends."""

import numpy as np

from weiseg.kernels.arrays import Codes
from weiseg.kernels.compiling import inner
from weiseg.text.ascii import ascii_at, is_alphanumeric, is_digit, packed
from weiseg.text.characters import UPPER, WIDE
from weiseg.text.markup import AMP, markup_end, names_entity

MAX_LOCAL_PART = 64

HTTP, HTTPS, FTP, WWW = map(packed, ("http", "https", "ftp", "www"))
# A bare host counts as a link only with one of these endings, or Node.js would be one.
_ENDINGS = np.array([*map(packed, "com cn net org edu gov hk tw jp vn cc io tv me".split())])  # noqa: SIM905
_LOCAL_PART, _PATH, _TRAILING = 1, 2, 4
_USES = np.zeros(128, np.uint8)
for _use, _members in {
    _LOCAL_PART | _PATH: "abcdefghijklmnopqrstuvwxyz0123456789",
    _LOCAL_PART: "._%+-",
    _PATH: "-._~:/?#@!$&'()*+,;=%",
    _TRAILING: ".,;:!?'(#@~*",
}.items():
    _USES[list(_members.encode())] |= _use


@inner
def scheme_end(text: Codes, start: int, stop: int) -> int:
    """Matches `http://`, `https://` or `ftp://`."""
    name, index = 0, start
    while index < start + 5 and is_alphanumeric(ascii_at(text, index, stop)):
        name = name << 8 | ascii_at(text, index, stop)
        index += 1
    if name in (HTTP, HTTPS, FTP) and ascii_at(text, index, stop) == ord(":"):
        slashes = ascii_at(text, index + 1, stop) == ascii_at(text, index + 2, stop) == ord("/")
        if slashes and is_alphanumeric(ascii_at(text, index + 3, stop)):
            return index + 3
    return start


@inner
def host_end(text: Codes, start: int, stop: int, any_ending: bool) -> tuple[int, int]:
    """Matches labels joined by dots. Also says how far it read, so that no text is read twice."""
    index = end = label_start = start
    label, letters_only = 0, True
    while True:
        code = ascii_at(text, index, stop)
        if is_alphanumeric(code) or (code == ord("-") and index > label_start):
            label = (label << 8 | code) & 0xFFFFFFFFFFFF
            letters_only = letters_only and code >= ord("a")
        elif index == label_start:
            return end, index
        else:
            if label_start == start:
                any_ending = any_ending or label == WWW
            elif letters_only and index - label_start > 1:
                known = False
                for ending in _ENDINGS:
                    known = known or ending == label
                if any_ending or (known and not text[label_start] & UPPER):
                    end = index
            if code != ord("."):
                return end, index
            label_start, label, letters_only = index + 1, 0, True
        index += 1


@inner
def path_end(text: Codes, start: int, stop: int) -> int:
    """Reads the rest of a link, and leaves out the marks that belong to the sentence around it."""
    end, depth, in_query, previous = start, 0, False, 0
    for index in range(start, stop):
        code, following = ascii_at(text, index, stop), ascii_at(text, index + 1, stop)
        depth += (code == ord("(")) - (code == ord(")"))
        in_query = in_query or code == ord("?") or code == ord("@")
        starts_repost = code == following == ord("/") and ascii_at(text, index + 2, stop) == ord("@")
        starts_link = previous != ord("=") and previous != ord("/") and scheme_end(text, index, stop) > index
        ends_clause = (code == ord(",") or code == ord(";")) and not in_query
        entity_end = markup_end(text, index, stop)
        ends_in_markup = entity_end > index and not (in_query and names_entity(text, index, entity_end, AMP))
        changes_width = (text[index] ^ text[start - 1]) & WIDE
        if (
            not _USES[code] & _PATH
            or not 0 <= depth <= 1
            or changes_width
            or starts_repost
            or starts_link
            or ends_clause
            or ends_in_markup
        ):
            break
        if not _USES[code] & _TRAILING and depth == 0:
            end = index + 1
        previous = code
    return end


@inner
def url_end(text: Codes, start: int, stop: int) -> tuple[int, int]:
    """Matches a link with or without a scheme. Also says how far it read."""
    end = scheme_end(text, start, stop)
    read = end
    if end == start:
        end, read = host_end(text, start, stop, False)
        following = ascii_at(text, end, stop)
        has_port = following == ord(":") and is_digit(ascii_at(text, end + 1, stop))
        if end == start or not (following == ord("/") or following == ord("?") or has_port):
            return end, read
    return path_end(text, end, stop), read


@inner
def email_end(text: Codes, start: int, stop: int) -> tuple[int, int]:
    """Matches an e-mail address. Also says how far it read."""
    index = start
    while _USES[ascii_at(text, index, stop)] & _LOCAL_PART:
        index += 1
    if ascii_at(text, index, stop) != ord("@") or index - start > MAX_LOCAL_PART:
        return start, index
    end, _ = host_end(text, index + 1, stop, True)
    return (end if end > index + 1 else start), index
