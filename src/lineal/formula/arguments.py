"""The arguments of a call such as `bs(x, df=5)`."""

from collections.abc import Sequence

from lineal.formula.syntax import FormulaError, Node


def settings_of(call: Node, names: Sequence[str], example: str) -> dict[str, Node]:
    """The arguments after the first, by name. Those with no name take `names` in order."""
    settings: dict[str, Node] = {}
    for place, given in enumerate(call.children[1:]):
        named = given.kind == "keyword"
        name = given.value if named else names[place] if place < len(names) else ""
        if name in settings or name not in names:
            raise FormulaError(f"Expected {example}.", given.at)
        settings[name] = given.children[0] if named else given
    return settings


def whole_number(node: Node, least: int, most: int, what: str) -> int:
    if node.kind != "number" or float(node.value) not in range(least, most + 1):
        raise FormulaError(f"{what} from {least} to {most}.", node.at)
    return int(float(node.value))


def rising_numbers(node: Node) -> tuple[float, ...]:
    """From `[1, 2]`, from R's `c(1, 2)`, or from one number."""
    several = node.kind == "list" or (node.kind, node.value) == ("call", "c")
    numbers = []
    for item in node.children if several else [node]:
        unsigned = item.children[0] if item.kind == "minus" else item
        if unsigned.kind != "number":
            raise FormulaError("Expected a list of numbers, such as [10, 20].", item.at)
        numbers.append(float(str(item)))
    if sorted(set(numbers)) != numbers:
        raise FormulaError("These numbers must be distinct, and in rising order.", node.at)
    return tuple(numbers)
