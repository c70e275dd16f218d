"""Small DMN models, pieced together as text."""

from xml.sax.saxutils import escape

import rulec

DMN_13 = "https://www.omg.org/spec/DMN/20191111/MODEL/"


def _typed(kind):
    return f' typeRef="{kind}"' if kind else ""


def text_in(tag, text, attributes=""):
    return f"<{tag}{attributes}><text>{escape(text)}</text></{tag}>"


def boxed(logic):
    return logic if logic.startswith("<") else text_in("literalExpression", logic)


def given(name, kind=None):
    return f'<inputData id="{name}" name="{name}"><variable name="{name}"{_typed(kind)}/></inputData>'


def item(name, kind=None, allowed=None, fields="", tag="itemDefinition", is_list=False):
    inside = (f"<typeRef>{kind}</typeRef>" if kind else fields) + (text_in("allowedValues", allowed) if allowed else "")
    return f'<{tag} name="{name}" isCollection="{str(is_list).lower()}">{inside}</{tag}>'


def _links(needs, calls):
    # What an element requires is told by its id, so one tag serves for inputs and decisions.
    links = [f'<informationRequirement><requiredInput href="#{each}"/></informationRequirement>' for each in needs]
    links += [f'<knowledgeRequirement><requiredKnowledge href="#{each}"/></knowledgeRequirement>' for each in calls]
    return "".join(links)


def decision(name, logic, *needs, kind=None, calls=()):
    variable = f'<variable name="{name}"{_typed(kind)}/>'
    return f'<decision id="{name}" name="{name}">{variable}{_links(needs, calls)}{boxed(logic)}</decision>'


def knowledge(name, parameters, logic, calls=()):
    formal = "".join(f'<formalParameter name="{each}"/>' for each in parameters)
    logic = f"<encapsulatedLogic>{formal}{boxed(logic)}</encapsulatedLogic>"
    return f'<businessKnowledgeModel id="{name}" name="{name}">{logic}{_links((), calls)}</businessKnowledgeModel>'


def context(entries):
    variables = {name: f'<variable name="{name}"/>' if name else "" for name in entries}
    parts = (f"<contextEntry>{variables[name]}{boxed(logic)}</contextEntry>" for name, logic in entries.items())
    return f"<context>{''.join(parts)}</context>"


def column(expression, kind=None, values=None):
    listed = text_in("inputValues", values) if values else ""
    return f"<input>{text_in('inputExpression', expression, _typed(kind))}{listed}</input>"


def output(name="", values=None, default=None):
    parts = (text_in(tag, text) for tag, text in (("outputValues", values), ("defaultOutputEntry", default)) if text)
    return f'<output name="{name}">{"".join(parts)}</output>'


def table(policy, inputs, rows, outputs=("<output/>",)):
    """A row is its cells, with bars between them."""
    name, _, aggregation = policy.partition(":")
    heads = "".join(each if each.startswith("<") else column(each) for each in inputs)
    tags = ["inputEntry"] * len(inputs) + ["outputEntry"] * len(outputs)
    rules = "".join(f"<rule>{''.join(map(text_in, tags, row.split('|')))}</rule>" for row in rows)
    attributes = f'hitPolicy="{name}"' + (aggregation and f' aggregation="{aggregation}"')
    return f"<decisionTable {attributes}>{heads}{''.join(outputs)}{rules}</decisionTable>"


def definitions(*parts, version=DMN_13):
    return f'<definitions xmlns="{version}" name="test" namespace="urn:test">{"".join(parts)}</definitions>'


def imported(folder, text):
    """As its saved rule file reads."""
    (path := folder / "model.dmn").write_text(text, encoding="utf-8")
    return rulec.loads(str(rulec.from_dmn(path)))
