"""`%%wadi_module`, for IPython and Jupyter."""

from typing import Any

from ._builder import Builder
from ._lineage import Picture
from ._sources import Module


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext wadi` calls this."""

    def wadi_module(line: str, cell: str) -> Picture:
        """`%%wadi_module NAME` makes the cell a sandboxed Python module, sets NAME to it, and draws it.

        With `NAME.sql`, the cell is SQL.
        """
        name, _, language = line.strip().partition(".")
        if not name.isidentifier() or language not in ("", "py", "sql"):
            raise ValueError("expected `%%wadi_module NAME` or `%%wadi_module NAME.sql`")
        # The blank line stands for the magic's own, so that errors give the cell's line numbers.
        module = Module(f"{name}.{language or 'py'}", "\n" + cell)
        picture = Builder().with_modules(module).build().display_all_functions(show_legend=False)
        shell.user_ns[name] = module
        return picture

    shell.register_magic_function(wadi_module, "cell")
