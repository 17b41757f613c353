"""Lets short docstrings end in an example with no heading, and still renders it as code."""

import griffe


class ExamplesHeading(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring and "Examples\n---" not in obj.docstring.value:
            obj.docstring.value = obj.docstring.value.replace(">>>", "Examples\n--------\n>>>", 1)
