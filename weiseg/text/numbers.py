"""Finds where a number, a date or a range of numbers ends."""

from weiseg.kernels.arrays import Codes
from weiseg.kernels.compiling import inner
from weiseg.text import characters as c
from weiseg.text.ascii import ascii_at
from weiseg.text.atoms import class_at, digits_end
from weiseg.text.characters import class_of, folded


@inner
def number_end(text: Codes, start: int, stop: int, decimal_comma: bool, joins_ranges: bool) -> int:
    """Matches 8.7, 1,284,306, 12.5%, 10:30, 192.168.0.1, 2031/5/20 and, if it joins ranges, 3-1 and 1/3."""
    end = digits_end(text, start, stop)
    grouped = end - start <= 3
    end = _date_end(text, start, end, stop)
    while True:
        mark = ascii_at(text, end, stop)
        is_range = joins_ranges and (mark == ord("-") or mark == ord("/"))
        if not (mark == ord(".") or mark == ord(":") or mark == ord(",") or is_range):
            break
        digits = digits_end(text, end + 1, stop) - end - 1
        if mark == ord(","):
            # A Chinese comma between ASCII digits separates two numbers.
            same_width = not (text[end] ^ text[start]) & c.WIDE
            if not (same_width and (decimal_comma or (grouped and digits == 3))):
                break
        else:
            grouped = mark == ord("-") and digits <= 3
        if digits == 0 or (mark == ord(":") and digits > 3):
            break
        end += 1 + digits
    return end + (end < stop and (folded(text[end]) == ord("%") or folded(text[end]) == ord("‰")))


@inner
def _date_end(text: Codes, start: int, first_end: int, stop: int) -> int:
    """Matches three groups of digits with one kind of mark between them; `first_end` if there is no date."""
    mark = ascii_at(text, first_end, stop)
    if (mark != ord("-") and mark != ord("/")) or first_end - start > 4:
        return first_end
    second_end = digits_end(text, first_end + 1, stop)
    if not 2 <= second_end - first_end <= 3 or ascii_at(text, second_end, stop) != mark:
        return first_end
    end = digits_end(text, second_end + 1, stop)
    return end if 2 <= end - second_end <= 5 else first_end


@inner
def _is_degree(text: Codes, index: int, stop: int) -> bool:
    code = folded(text[index]) if index < stop else 0
    return code == ord("℃") or code == ord("°") or code == ord("度") or code == ord("℉")


@inner
def follows_amount(text: Codes, origin: int, hyphen: int) -> bool:
    """Whether a hyphen comes after a number, with at most a unit and a space between, as in 4日-7日."""
    index = hyphen - 1
    index -= index > origin and class_of(text[index]) == c.SPACE
    if index > origin and class_of(text[index]) != c.DIGIT and class_of(text[index]) != c.DELIMITER:
        code = folded(text[index])
        # After a mark or a word of range, the second number may be negative: -8~-3℃, -8到-3℃.
        index -= code != ord("~") and code != ord("-") and code != ord("到") and code != ord("至")
    return index >= origin and class_of(text[index]) == c.DIGIT


@inner
def is_minus(text: Codes, origin: int, hyphen: int, stop: int) -> bool:
    """Whether a hyphen before a digit is that number's sign. After a word, it is only for a temperature."""
    if follows_amount(text, origin, hyphen):
        return False
    before = class_of(text[hyphen - 1]) if hyphen > origin else c.SPACE
    if before == c.SPACE or before == c.DELIMITER or folded(text[hyphen - 1]) == ord("~"):
        return True
    end = digits_end(text, hyphen + 1, stop)
    if ascii_at(text, end, stop) == ord(".") and class_at(text, end + 1, stop) == c.DIGIT:
        end = digits_end(text, end + 1, stop)
    return _is_degree(text, end, stop)
