"""Teaches the API reference two habits of the source."""

import griffe

griffe.stdlib_decorators["plausibly._arrays.lazy.lazy"] = {"cached", "property"}


class ExamplesHeading(griffe.Extension):
    """Render as code an example that ends a short docstring with no heading."""

    def on_instance(self, *, obj, **_):
        if obj.docstring and "Examples\n---" not in obj.docstring.value:
            obj.docstring.value = obj.docstring.value.replace(">>>", "Examples\n--------\n>>>", 1)
