"""Lets mypy tell this conanfile from the recipe's."""
