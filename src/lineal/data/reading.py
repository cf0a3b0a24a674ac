"""The options for reading files."""

from dataclasses import dataclass

from lineal.errors import check_flag


@dataclass(frozen=True, slots=True)
class Reading:
    """An option that is None is worked out from the file."""

    na: tuple[str, ...] = ()
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        for name in ("day_first", "header"):
            if (value := getattr(self, name)) is not None:
                check_flag(name, value)
