"""What the last two bytes of a capture's frames are: an FCS, TI's trailer, or something else.

A file does not say. Texas Instruments' radios replace the FCS with the signal strength and a byte
whose top bit is their own verdict on it, and sniffers save that under the link type for "with FCS".
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Literal, NamedTuple

from hsbench.sniffer.frame import Frame

FcsMode = Literal["auto", "unchecked", "absent"]

_TI_CRC_OK = 0x80
_TI_MIN_GOOD_SHARE = 0.6
_TI_RSSI_SPREAD_DB = 10
_CHANCE_MATCH_SHARE = 0.01
_OTHER_CAUSES = (
    "the sniffer may write something else in its place (use --fcs unchecked), or leave it out "
    "although the file's link type promises one (use --fcs absent)"
)


class Trailer(NamedTuple):
    frame: Frame
    data: bytes
    is_valid_fcs: bool


def _looks_like_ti(trailers: Sequence[Trailer]) -> bool:
    """Most frames have the verdict bit set, and each sender's signal strength is steady."""
    strengths = defaultdict(list)
    for frame, data, _ in trailers:
        if data[1] & _TI_CRC_OK:
            strengths[frame.source].append(int.from_bytes(data[:1], signed=True))
    deviations = []
    for values in strengths.values():
        middle = median(values)
        deviations += [abs(value - middle) for value in values]
    return (
        len(deviations) >= _TI_MIN_GOOD_SHARE * len(trailers)
        and median(deviations) <= _TI_RSSI_SPREAD_DB
    )


def judge_trailers(trailers: Sequence[Trailer]) -> list[str]:
    """Mark the damaged frames as `bad_fcs`, and return warnings."""
    if not trailers:
        return []
    warnings = []
    bad = [trailer for trailer in trailers if not trailer.is_valid_fcs]
    if len(trailers) - len(bad) <= _CHANCE_MATCH_SHARE * len(trailers):
        finding = f"{'every' if len(bad) == len(trailers) else 'nearly every'} FCS is bad"
        if _looks_like_ti(trailers):
            bad = [trailer for trailer in trailers if not trailer.data[1] & _TI_CRC_OK]
            warnings.append(
                f"{finding}, but the last two bytes look like the trailer of a TI CC24xx/CC25xx "
                "radio (signal strength and a CRC flag), and were read as that"
            )
        else:
            warnings.append(f"{finding}; {_OTHER_CAUSES}")
    for trailer in bad:
        trailer.frame.kind = "bad_fcs"
    return warnings
