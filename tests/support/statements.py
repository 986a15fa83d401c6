"""Tables of texts and of the statements that the rules should find in them."""

from datetime import date

TODAY = date(2026, 6, 10)  # A Wednesday.


def describe(statement):
    """Return a statement as the tables write it: "Tomas: not lives_in Riga @2024"."""
    parts = []
    if statement.subject:
        parts.append(f"{statement.subject}:")
    if not statement.holds:
        parts.append("not")
    parts.append(statement.predicate)
    if statement.value:
        parts.append(statement.value)
    if statement.when:
        parts.append(f"@{statement.when}")
    if statement.due:
        parts.append(f"due {statement.due}")
    if statement.adds:
        parts.append("(adds)")
    return " ".join(parts)


def table(rows):
    """Return the cells of each line of a table whose columns are separated by arrows."""
    return [tuple(cell.strip() for cell in row.split("=>")) for row in rows.strip().splitlines()]
