"""Adapters to other libraries, each in the module of that library's name.

They import the core, and the core imports none of them: it asks `_libraries.adapter` for one when
it meets that library's object, or is asked for one. So NumPy is all that `import batten` needs.
"""
