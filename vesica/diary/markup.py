"""Builds HTML and SVG as a tree, so that no text can become markup."""

from xml.etree.ElementTree import Element, SubElement


def add(parent: Element, name: str, text: str | None = None, /, **attributes: str | float) -> Element:
    """Append `tag` or `tag.class`, and return it."""
    tag, *classes = name.split(".")
    values = {key: value if isinstance(value, str) else f"{value:.1f}" for key, value in attributes.items()}
    element = SubElement(parent, tag, values | ({"class": " ".join(classes)} if classes else {}))
    element.text = text
    return element
