"""Clinical entities and their relationships, from free text."""

from typing import TYPE_CHECKING

from medgate.lazy import on_first_use

if TYPE_CHECKING:
    from medgate.extract.extractor import Extractor
    from medgate.extract.model import Entity, Extraction, Relationship
    from medgate.extract.settings import ExtractSettings
else:
    __getattr__ = on_first_use(
        __name__,
        extractor="Extractor",
        model="Entity Extraction Relationship",
        settings="ExtractSettings",
    )

__all__ = ["Entity", "ExtractSettings", "Extraction", "Extractor", "Relationship"]
