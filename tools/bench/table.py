"""One group's results, printed as they come."""

import inspect


class Table:
    def __init__(self, name, method):
        self.missed = []
        print(f"\n## {name}\n\n{inspect.cleandoc(method)}\n\n| What | Result | Beside | Target |\n|---|---|---|---|")

    def row(self, what, value, unit, beside="", at_least=None, at_most=None):
        target = ""
        if at_least is not None or at_most is not None:
            met = value >= at_least if at_most is None else value <= at_most
            target = f"at least {at_least:g}" if at_most is None else f"at most {at_most:.3g}"
            if not met:
                target += ": **missed**"
                self.missed.append(what)
        figure = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
        print(f"| {what} | {figure}{'' if unit == 'x' else ' '}{unit} | {beside} | {target} |", flush=True)
