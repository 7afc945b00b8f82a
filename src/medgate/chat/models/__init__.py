"""Language models behind one vendor-neutral interface. No SDK loads until its vendor is called."""

from typing import TYPE_CHECKING

from medgate.lazy import on_first_use

if TYPE_CHECKING:
    from medgate.chat.models.catalog import LOCAL, ModelInfo, Models
    from medgate.chat.models.dialogue import Dialogue
    from medgate.chat.models.settings import ModelSettings
    from medgate.chat.models.turns import Ending, ModelError, Tool, ToolCall
else:
    __getattr__ = on_first_use(
        __name__,
        catalog="LOCAL ModelInfo Models",
        dialogue="Dialogue",
        settings="ModelSettings",
        turns="Ending ModelError Tool ToolCall",
    )

__all__ = [
    "LOCAL",
    "Dialogue",
    "Ending",
    "ModelError",
    "ModelInfo",
    "ModelSettings",
    "Models",
    "Tool",
    "ToolCall",
]
