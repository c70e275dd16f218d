# rulec digest 06ec884671470db8. Once this file is edited rulec will not replace it unasked.
# Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.
# A test on a missing value never holds, except `is missing`.
# accuracy: how often the rule should be right on all rows that meet it. It orders the list.
# probability: what to expect on new rows that the rule decides.
# counts: the true classes of the training rows that it decided. No fact changes a decision.
rulec 3

predict bad: one of "no", "yes"

input income: number
input share: number
input grade: one of "A", "B", "C", "D" or other
input arrears: number

rule r1:
    if income >= 60000
    then "no"  [accuracy 0.885, probability {"no": 0.876}, counts {"no": 390, "yes": 50}]

rule r2:
    if arrears > 2
    and grade in ("C", "D")
    and income < 55000
    then "yes"  [accuracy 0.677, probability {"yes": 0.65}, counts {"no": 60, "yes": 127}]

rule r3:
    if share >= 45%
    and arrears > 1
    then "yes"  [accuracy 0.63, probability {"yes": 0.632}, counts {"no": 50, "yes": 94}]

otherwise "no"  [probability {"no": 0.773}, counts {"no": 1705, "yes": 494}]
