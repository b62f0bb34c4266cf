"""Keys that are made up at run time, so that no scanner takes this repo for a leak."""

import random
import string

HEX = "0123456789abcdef"
_dice = random.Random(20260301)


def made_up(length, letters=string.ascii_letters + string.digits):
    return "".join(_dice.choices(letters, k=length))
