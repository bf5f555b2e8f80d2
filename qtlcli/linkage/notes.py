"""Notes about one population."""

from dataclasses import dataclass

from qtlcli.data.notes import NOTES


@dataclass(frozen=True)
class PopulationNotes:
    """Each starts with the population's name, or with a capital if the study has no populations."""

    name: str | None

    def info(self, text: str, *values: object) -> None:
        NOTES.info("%s", self._line(text % values))

    def warning(self, text: str, *values: object) -> None:
        NOTES.warning("%s", self._line(text % values))

    def _line(self, text: str) -> str:
        return f"{self.name}: {text}" if self.name else text[0].upper() + text[1:]
