"""The book-keeping between a command's arguments and its finished files.

`naming` gives each input its outputs, `planning` decides which of them may be made, `ledger` remembers what earlier
runs made, and `running` does the work. `outputs` has the checks for a command that makes one result.
"""
