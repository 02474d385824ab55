def slugify(title: str) -> str:
    """The part of a URL that names a page."""
    return title.lower().replace(" ", "-")
