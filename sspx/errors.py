"""The error that says which argument is at fault."""

from collections.abc import Mapping


class ArgumentError(ValueError):
    """A bad argument. The message is the argument's name, followed by the problem.

    Parameters
    ----------
    argument
        The name of the argument at fault.
    problem
        The rest of the sentence. Any other argument that it mentions stands in backticks.

    Examples
    --------
    >>> error = ArgumentError("n_segments", "is 2, but `mask` has 3 islands")
    >>> error.argument, str(error)
    ('n_segments', 'n_segments is 2, but `mask` has 3 islands')
    >>> error.spelled({"n_segments": "--n-segments", "mask": "--mask"})
    '--n-segments is 2, but --mask has 3 islands'
    """

    def __init__(self, argument: str, problem: str) -> None:
        super().__init__(argument, problem)  # pickle calls the class with these again
        self.argument, self.problem = argument, problem

    def __str__(self) -> str:
        return self.spelled({})

    def spelled(self, spellings: Mapping[str, str]) -> str:
        """The message with other spellings of the arguments, such as a command's options."""
        problem = self.problem
        for name, spelling in spellings.items():
            problem = problem.replace(f"`{name}`", spelling)
        return f"{spellings.get(self.argument, self.argument)} {problem}"
