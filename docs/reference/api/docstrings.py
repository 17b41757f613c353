"""Teaches the API reference three habits of the source."""

import griffe

griffe.stdlib_decorators["plausibly._arrays.lazy.lazy"] = {"cached", "property"}


class ExamplesHeading(griffe.Extension):
    """Render as code an example that ends a short docstring with no heading."""

    def on_instance(self, *, obj, **_):
        if obj.docstring and "Examples\n---" not in obj.docstring.value:
            obj.docstring.value = obj.docstring.value.replace(">>>", "Examples\n--------\n>>>", 1)


class LazyExports(griffe.Extension):
    """Show the names that a package takes from its stub file through lazy_loader."""

    def on_module(self, *, mod, **_):
        if "lazy_loader" in mod.imports:
            aliases = {name: member for name, member in mod.members.items() if member.is_alias}
            mod.exports = [name for name, alias in aliases.items() if "." in alias.target_path]
