"""Pages of instructions, each with an optional board."""

from typing import Annotated, override

from pydantic import Field

from experiments.web.experiment.block_config import BlockConfig, Diagram, TomlTable, serialize_diagram
from experiments.web.experiment.state import DONE, SessionState
from experiments.web.experiment.task import Answer, JsonObject, Task, Transition

_STANDARD_PAGES = [
    {
        "text": "Two players, Black and White, take turns to place a stone on any empty square. Black moves first. "
        "Stones do not fall or move.",
        "board": "......... ...XO.... ....X.... .........",
    },
    {
        "text": "The first player with four stones in a row wins. Here Black has four across.",
        "board": "....O.... ..XXXX... ...OO.... .........",
    },
    {
        "text": "Four down also wins, as White's do here.",
        "board": ".....O... ...XXO... ....XO... ..X..O...",
    },
    {
        "text": "So does four on a diagonal. If the board fills up and nobody has four in a row, the game is a draw.",
        "board": "..X...... ...XO.... ...OXO... .....X...",
    },
]


class _Page(TomlTable):
    text: Annotated[str, Field(alias="text")]
    diagram: Annotated[Diagram, Field(alias="board")] = ""


class InstructionsConfig(BlockConfig):
    """The keys of the task `instructions`."""

    pages: Annotated[list[_Page], Field(alias="page", exclude=True, min_length=1)] = [
        _Page.model_validate(page) for page in _STANDARD_PAGES
    ]


class InstructionsTask(Task[InstructionsConfig]):
    """One step, within which the participant moves between the pages. Any `instructions` are the first page."""

    config_type = InstructionsConfig

    @override
    def build_view(self, state: SessionState) -> JsonObject:
        pages = [{"text": page.text, "board": serialize_diagram(page.diagram)} for page in self.config.pages]
        if self.config.instructions:
            pages.insert(0, {"text": self.config.instructions, "board": None})
        return {"pages": pages}

    @override
    def apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        return Transition(state.replace_fields(phase=DONE), {})
