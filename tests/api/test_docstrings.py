import inspect
import re

import pytest

import rulec


def public_callables():
    for module in (rulec, rulec.serve, rulec.sklearn):
        for value in (getattr(module, name) for name in module.__all__):
            if inspect.isfunction(value) or module is rulec.sklearn:
                yield value
            own = (vars(base) for base in getattr(value, "__mro__", ()) if base.__module__.startswith("rulec"))
            yield from (
                each[name]
                for each in own
                for name in each
                if name[0] != "_" and inspect.isfunction(each[name]) and each[name].__module__.startswith("rulec")
            )


@pytest.mark.parametrize("function", list(public_callables()), ids=lambda function: function.__qualname__)
def test_every_public_parameter_is_documented(function):
    described = re.findall(r"(?m)^    (\w+): \S", inspect.getdoc(function))
    assert sorted(described) == sorted(set(inspect.signature(function).parameters) - {"self"})
