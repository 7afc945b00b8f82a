"""De-identification: finds identifiers in text, swaps them for tokens, and swaps them back."""

from typing import TYPE_CHECKING

from medgate.lazy import on_first_use

if TYPE_CHECKING:
    from medgate.deid.calendar import OFFSET_GUIDE, Calendar
    from medgate.deid.deidentifier import Deidentifier
    from medgate.deid.known import Known
    from medgate.deid.masked import Masked, mask
    from medgate.deid.replies import Restored, Restorer
    from medgate.deid.span import Kind, Layer, Span
    from medgate.deid.tokens import Tokens
else:
    __getattr__ = on_first_use(
        __name__,
        calendar="OFFSET_GUIDE Calendar",
        deidentifier="Deidentifier",
        known="Known",
        masked="Masked mask",
        replies="Restored Restorer",
        span="Kind Layer Span",
        tokens="Tokens",
    )

__all__ = [
    "OFFSET_GUIDE",
    "Calendar",
    "Deidentifier",
    "Kind",
    "Known",
    "Layer",
    "Masked",
    "Restored",
    "Restorer",
    "Span",
    "Tokens",
    "mask",
]
