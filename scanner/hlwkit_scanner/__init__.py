"""The daemon behind `hlwkit scan`. docs/scanning.md describes how it behaves.

Each source in `radios` runs in a thread of its own under a `supervisor`, and reports to `windows`.
The main thread (`daemon`) takes finished windows, hides their addresses (`identities`) and saves
them (`store`).
"""
