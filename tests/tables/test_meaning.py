"""What a typed table means, and which cell is blamed where it means nothing."""

import re
import warnings
from datetime import date

import pytest

from rulec.data.read_options import ReadOptions
from rulec.errors import RulecError, RulecWarning
from rulec.tables.reading import read_tables
from tests.tables.test_typed_tables import as_csv, as_workbook, numbered, read


def grid(text):
    """Rows are parted by ` // `, and cells by `|`."""
    return [row.split("|") for row in text.split(" // ")]


def table(text):
    return read(as_csv(grid(text)))


def faults(text):
    with pytest.raises(RulecError) as raised:
        table(text)
    return dict(re.findall(r"^t, (\w+): (.*)", str(raised.value), re.MULTILINE))


def answers(model, tmp_path, *lines):
    (path := tmp_path / "rows.csv").write_text("\n".join(lines))
    return model.predict(path).tolist()


@pytest.mark.parametrize("saved", [as_csv, as_workbook])
def test_a_percentage_is_a_fraction_in_the_table_and_in_the_data(saved, tmp_path):
    model = read(saved([["if used", "then y"], [0.25, "quarter"], ["[60%..1e2%]", "high"], ["-", "low"]]))
    assert answers(model, tmp_path, "used", "25%", "59%", "60%", "101%") == ["quarter", "low", "high", "low"]
    assert model.decide({"used": 0.7}) == {"y": "high"}


@pytest.mark.parametrize("other", ["2030-01-01", "> 2030-01-01T08:00"])
@pytest.mark.parametrize("cell", ["<= 2025-06-30", "[2025-06-01..2025-06-30]", "2025-06-30", "not(> 2025-06-30)"])
def test_a_date_is_the_whole_day(cell, other, tmp_path):
    model = table(f"if sent|then y // {cell}|in // {other}|far // -|out")
    assert answers(model, tmp_path, "sent", "2025-06-30 23:30", "2025-07-01 00:00") == ["in", "out"]


def test_a_column_takes_its_type_from_its_other_uses():
    model = table("if sent|if hour(sent)|if due|then y // 2025-06-30|> 12|> sent|late // -|-|-|fine")
    assert model.decide({"sent": "2025-06-30T13:00", "due": "2025-07-02"}) == {"y": "late"}


@pytest.mark.parametrize(
    ("cell", "held", "other"),
    [
        ("9007199254740993", "9007199254740993", "9007199254740992"),
        ("12, 55500011122233344455", "55500011122233344455", "55500011122233344456"),
        ("not(55500011122233344455)", "55500011122233344456", "55500011122233344455"),
        ("0042, 43", "0042", "0044"),
    ],
)
def test_an_id_keeps_every_digit(cell, held, other, tmp_path):
    model = table(f"if account|then y // {cell}|stop // -|go")
    assert answers(model, tmp_path, "account", held, other) == ["stop", "go"]
    assert "input account: text" in str(model)


@pytest.mark.parametrize("code", ["0042", "55500011122233344455"])
def test_a_result_keeps_every_digit(code):
    model = table(f"if x|then ledger // 1|{code} // -|17")
    assert [model.decide({"x": x})["ledger"] for x in (1, 2)] == [code, "17"]


def test_digits_that_cannot_be_kept_are_refused():
    assert "more digits" in faults("if id|then y // <= 55500011122233344455|a // -|b")["A2"]
    with pytest.raises(RulecError, match=r"A2: .*lost digits"):
        read(as_workbook([["if id", "then y"], [55500011122233344455, "a"], ["-", "b"]]))


@pytest.mark.parametrize(
    "cell",
    [
        "now()",
        "now ()",
        "upper case(name)",
        'duration("P1D")',
        '@"P1D"',
        "customer.tier",
        "[gold]",
        "{a: 1}",
        "limit + 1",
        "limit*2",
        "limit - 1",
        "limit / count",
        "x - cost",
        "-limit",
        "?",
        '"a" + "b"',
        "age > 18",
        "if a then b else c",
        "some a in b satisfies c",
    ],
)
def test_an_unknown_expression_is_not_text(cell):
    assert [*faults(f"if x|then y // a|p // {cell}|q // -|r")] == ["A3"]
    assert [*faults(f"if x|then y // a|p // b|{cell} // -|r")] == ["B3"]


@pytest.mark.parametrize("text", ["A+", "N/A", "St. Louis", "U.S.", "tier-1", "Refer - fraud", "Rent (shared)", "Why?"])
def test_plain_text_needs_no_quotes(text):
    assert table(f"if x|then y // {text}|{text} // -|r").decide({"x": text}) == {"y": text}


def test_where_dmn_text_has_quotes_a_bare_word_is_a_name():
    assert "Unknown name 'premium'" in faults('F|if x|then y // 1|"gold"|"a" // 2|premium|"b"')["B3"]
    model = table('F|if x|if z|then y // 1|z|-|"same" // 2|-|-|z')
    assert [model.decide({"x": "a", "z": z})["y"] for z in "ab"] == ["same", "b"]


@pytest.mark.parametrize(
    ("cell", "in_dmn", "elsewhere"),
    [
        ('not("a")', True, False),
        ('not("a", "b")', True, False),
        ("!= 3", True, False),
        ("not(= 3)", True, False),
        ("not(true)", True, False),
        ("not(2025-01-01)", True, False),
        ("not(!= 3)", False, False),
        ('not("a", null)', False, False),
        ("not(< 3)", False, False),
        ("not([1..3], 5)", False, False),
        ('not(contains(?, "a"))', False, False),
        ("< 3", False, False),
        ("< 3, null", True, True),
        ("!= z", True, False),
        ("= z", False, False),
    ],
)
def test_a_missing_value(cell, in_dmn, elsewhere):
    for corner, expected in (("F", in_dmn), ("rule", elsewhere)):
        model = table(f"{corner}|if x|if z|then y // 1|{cell}|> 0|true // 2|-|-|false")
        assert model.decide({"x": None, "z": 1}) == {"y": expected}


def test_in_dmn_null_equals_null():
    model = table("F|if x|if z|then y // 1|= z|-|1 // 2|!= z|-|2 // 3|-|> 0|3")
    rows = {"x": [None, None, 1, 1, 1], "z": [None, 1, None, 1, 2]}
    assert model.predict(rows).tolist() == [1, 2, 2, 1, 2]


def test_text_is_exact_only_in_dmn():
    found = [table(f"{corner}|if x|then y // 1|gold|a // 2|-|b").decide({"x": "GOLD"}) for corner in ("F", "rule")]
    assert found == [{"y": "b"}, {"y": "a"}]


@pytest.mark.parametrize(
    "text",
    [
        "U|if n|then y // 1|<= 7|a // 2|>= 7|b",
        "A|n|y // 1|<= 7|a // 2|>= 7|b",
        "U|n|y // R1|<= 7|a // R2|>= 7|b",
        "U|n|y // |<= 7|a // |>= 7|b",
        "U|if n|then y // low|<= 7|a // high|>= 7|b",
        "Unique (U)|n|y // 1|<= 7|a // 2|>= 7|b",
        "Fares (hit policy: unique) // if n|then y // <= 7|a // >= 7|b",
        "Hit policy|ANY // if n|then y // <= 7|a // >= 7|b",
        "decide|Hit policy: U // if n|then y // <= 7|a // >= 7|b",
        "U // n|y // <= 7|a // >= 7|b",
        "U|Input|Output // #|n|y // 1|<= 7|a // 2|>= 7|b",
        "if m|then z // -|1 // U|if n|then y // 1|<= 7|a // 2|>= 7|b",
    ],
)
def test_rules_that_disagree_break_the_hit_policy_wherever_it_is_stated(text):
    (message,) = faults(text).values()
    assert re.match(r'This rule gives "b", and the one at \w+ gives "a", on this row: n = 7\.', message)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("U|if n|then y // 1|< 7|a // 2|< 3|a", "n = 2"),
        ("C|if n|then y // 1|< 7|a // 2|< 3|a", "n = 2"),
        ("A|if n|then y // 1|not(7)|a // 2|null|b", "n is missing"),
        ("A|if n|if m|then y // 1|<= m / 7|> 13|a // 2|>= m / 7|-|b", "n = 2, m = 14"),
        ("A|if s|then y // 1|starts with DE|a // 2|ends with 99|b", 's = "DE99"'),
    ],
)
def test_the_row_that_breaks_a_hit_policy_is_shown(text, row):
    assert f"on this row: {row}." in faults(text)["A3"]


@pytest.mark.parametrize(
    "text",
    [
        "U|if n|then y // 1|< 7|a // 2|>= 7|b // 3|-|c",
        "A|if n|then y // 1|< 7|a // 2|< 3|a // 3|-|c",
        "C|if n|then y // 1|< 7|a // 2|< 3|b // 3|> 9|a",
        "U|if n|if m|then y // 1|< m|-|a // 2|>= m|-|b // 3|-|-|c",
        "U|if s|then y // 1|starts with DE|a // 2|starts with FR|b // 3|-|c",
        "U|if s|then y // 1|starts with DE|a // 2|FR1, FR2|b // 3|-|c",
        "U|if t|then y // 1|2025-01-01|a // 2|>= 2025-01-02T08:00|b // 3|-|c",
    ],
)
def test_a_hit_policy_that_holds_is_proved(text):
    with warnings.catch_warnings(action="error", category=RulecWarning):
        assert read_tables(as_csv(grid(text)), "t", ReadOptions()).rule_count >= 2


def test_a_long_lookup_is_checked():
    rows = [["U", "if code", "then y"], *numbered([[f"K{at}", at % 7] for at in (*range(1500), 3)])]
    with pytest.raises(RulecError, match=r'^t, A1502: .* at A5 .*code = "K3"'):
        read(as_csv(rows))


@pytest.mark.parametrize("policy", ["P", "O", "C-", "OUTPUT ORDER", "Hit policy: best"])
def test_another_hit_policy_is_refused(policy):
    assert "hit policy" in faults(f"{policy}|n|y // 1|< 7|1 // 2|> 7|2")["A1"]


@pytest.mark.parametrize(
    ("policy", "wanted"),
    [
        ("C+", [12, 7, 2]),
        ("Collect (sum)", [12, 7, 2]),
        ("C<", [2, 2, 2]),
        ("C>", [5, 5, 2]),
        ("C", [[5, 5, 2], [5, 2], [2]]),
        ("RULE ORDER", [[5, 5, 2], [5, 2], [2]]),
    ],
)
def test_under_a_collecting_hit_policy_a_row_of_dashes_always_counts(policy, wanted):
    model = table(f"{policy}|if n|then y // 1|< 3|5 // 2|< 7|5 // 3|-|2")
    assert [model.decide({"n": n})["y"] for n in (1, 5, 9)] == wanted


def test_rules_are_counted_only_where_dmn_s_engines_agree():
    model = table("C#|if n|then y // 1|< 3|a // 2|< 7|b")
    assert model.predict({"n": [1, 5, 9]}).tolist() == [2, 1, 0]
    assert "engines differ" in faults("C#|if n|then y // 1|< 3|a // 2|< 7|a")["A3"]


def test_the_default_of_a_collect_is_named():
    rules = "collect sum // if n|then fee // < 3|5 // < 7|5 // {}|2"
    assert table(rules.format("otherwise")).predict({"n": [1, 5, 9]}).tolist() == [10, 5, 2]
    assert "always count" in faults(rules.format("-"))["A5"]


def test_paths_records_and_dates():
    model = table("R|if loan.amount|then check.name|then check.due // 1|> 5|large|2025-01-31 // 2|> 9|huge|null")
    assert model.decide({"loan": {"amount": 7}}) == {"check": [{"name": "large", "due": date(2025, 1, 31)}]}
    assert table("if x|then due // 1|2025-01-31 // -|null").decide({"x": 1}) == {"due": date(2025, 1, 31)}


@pytest.mark.parametrize(
    ("heading", "cell", "row"),
    [
        ("upper(region)", "NORTH", {"region": "north"}),
        ("length(code)", "> 2", {"code": "abc"}),
        ("years(born, applied)", ">= 18", {"born": "2000-01-01", "applied": "2018-01-01"}),
        ("rate ?? 0", "< 1", {"rate": None}),
        ("(if member then 1 else 2)", "1", {"member": True}),
        ("length (cm)", "> 2", {"length (cm)": 3}),
        ("R & D", "yes", {"R & D": "yes"}),
        ("`a.b`", "1", {"a.b": 1}),
    ],
)
def test_a_heading_gives_its_inputs_their_types(heading, cell, row):
    assert table(f"if {heading}|then y // {cell}|in // -|out").decide(row) == {"y": "in"}


def test_a_list_is_closed_only_where_the_table_says_so():
    rules = 'input x: one of "a", "b" // if x|then y // a|p // -|q'
    assert table(f"definition // {rules}").decide({"x": "c"}) == {"y": "q"}
    with pytest.raises(RulecError, match="unreadable"):
        table(f"definition // rulec 3 // {rules}").decide({"x": "c"})


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("if x|then y // 1|5 // 2|low // 3|high // -|low", "B2"),
        ("if x|then y|then z // 1|a|1O // 2|b|20 // -|c|30", "C2"),
        ("if x|then y // 1|a // 2|2025-01-01 // -|b", "B3"),
        ('if x|then y // 1|a // 2|"a\\q" // -|b', "B3"),
        ("if x|then y // own|a // > 5|b // rent|c // -|d", "A3"),
        ("if x|then y // > 5|a // > 2025-01-01T10:00|b // < 2|c // -|d", "A3"),
        ("if x|then y // 2025-01-01|a // soon|b // 2025-01-02|c // -|d", "A3"),
        ("if x|then y|then z // 1|a|null // -|b|null", "C1"),
        ("if x|then y|then x // 1|a|b // -|b|c", "C1"),
        ("rule|if x|then y // r|1|now() // r|2|a // |-|b", "C2"),
        ("if x|if round(x)|then y // > 1|> 1|a // -|> 2|b // -|-|c", "B1"),
        ("if x|if today() - x|then y // > 1|> 1|a // -|-|c", "B1"),
        ("definition // input x: // input z: number // if x|then y // 1|a // -|b", "A2"),
        ("definition // input x: number // let z = // if x|then y // 1|a // -|b", "A3"),
        ('definition // input x: orderd "B", "A" // if x|then y // >= A|a // -|b', "A2"),
        ('definition // list l = ("a", //     "b" "c") // if x|then y // l|a // -|b', "A3"),
        ("U|n|y // 10|<= 7|a // 20|>= 7|b", "A1"),
        ("Unique // decide // if n|then y // <= 7|a // >= 7|b", "A1"),
        ("if x|then y // > €90|a // > $50|b // > $10|c // -|d", "A2"),
        ("if x|then y // 1|$5 // 2|£5 // -|$0", "B3"),
        ("collect // if x|then y|then z // 1|a|b", "C2"),
        ("decide // C|if x|then y // 1|1|a", "A2"),
        ("if x|then y // 1|a // -|b // Hit policy: U", "A4"),
        ("# Fares // Agreed in May //  // if x|then y // 1|a //  // <|b", "A7"),
    ],
)
def test_only_the_cell_at_fault_is_blamed(text, address):
    assert [*faults(text)] == [address]
