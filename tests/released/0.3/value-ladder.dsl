# rulec digest 6923767e0b3a45c3. Once this file is edited rulec will not replace it unasked.
# Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.
# A test on a missing value never holds, except `is missing`.
# probability: the rate to expect on the rows that the rule decides. Learning puts the riskiest first.
# share and counts: the training rows that the rule decided, and their true classes.
# The first rule takes blanks and values that learning hardly met, at the highest rate, so that they never help.
# Labels go by probability times value: a rule's copy, above it, flags its rows of high enough value.
rulec 3

predict bad: one of "no", "yes"

input income: number
input share: number
input grade: one of "A", "B", "C", "D" or other
input arrears: number
input `loan.amount`: number

rank "yes"
value `loan.amount`
monotone income down
monotone share up
monotone arrears up

rule unknown:
    if share is missing
    or grade is missing
    or arrears is missing
    then "yes"  [probability {"yes": 0.671}, share 0]

rule r1_large:
    if (income <= 40000 or income is missing)
    and arrears > 2
    and share > 23%
    and grade != "A"
    and `loan.amount` >= 22200
    then "yes"  [probability {"yes": 0.671}, share 0.0189, counts {"no": 14, "yes": 42}]

rule r1:
    if (income <= 40000 or income is missing)
    and arrears > 2
    and share > 23%
    and grade != "A"
    then "no"  [probability {"yes": 0.671}, share 0.0327, counts {"no": 31, "yes": 66}]

rule r2_large:
    if (income <= 40000 or income is missing)
    and arrears > 2
    and share > 18%
    and grade != "A"
    and `loan.amount` >= 29000
    then "yes"  [probability {"yes": 0.516}, share 0.00202, counts {"no": 4, "yes": 2}]

rule r2:
    if (income <= 40000 or income is missing)
    and arrears > 2
    and share > 18%
    and grade != "A"
    then "no"  [probability {"yes": 0.516}, share 0.00707, counts {"no": 9, "yes": 12}]

rule r3_large:
    if arrears > 1
    and share > 21%
    and (income <= 55000 or income is missing)
    and `loan.amount` >= 31100
    then "yes"  [probability {"yes": 0.48}, share 0.0293, counts {"no": 50, "yes": 37}]

rule r3:
    if arrears > 1
    and share > 21%
    and (income <= 55000 or income is missing)
    then "no"  [probability {"yes": 0.48}, share 0.0862, counts {"no": 123, "yes": 133}]

rule r4:
    if grade not in ("A", "B")
    and share >= 35%
    and (income <= 45000 or income is missing)
    then "no"  [probability {"yes": 0.379}, share 0.0997, counts {"no": 175, "yes": 121}]

otherwise "no"  [probability {"yes": 0.172}, share 0.724, counts {"no": 1799, "yes": 352}]
