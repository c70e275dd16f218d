# Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.
# A test on a missing value never holds, except `is missing`.
# accuracy: how often the rule should be right on all rows that meet it. It orders the list.
# probability: what to expect on new rows that the rule decides.
# counts: the true classes of the training rows that it decided. No fact changes a decision.
# Rows are weighted in accuracy, by weight and cost, and not in counts.
rulec 2

predict bad: one of "no", "yes"

input income: number
input employment: one of "employed", "retired", "self-employed", "unemployed"
input grade: one of "A", "B", "C", "D", "E"
input arrears: number

rule r1:
    if arrears <= 0
    and income >= 30000
    and employment != "unemployed"
    then "no"  [accuracy 0.785, probability {"no": 0.887}, counts {"no": 742, "yes": 92}]

rule r2:
    if income > 83000
    then "no"  [accuracy 0.751, probability {"no": 0.788}, counts {"no": 61, "yes": 14}]

rule r3:
    if income > 28000
    and grade not in ("D", "E")
    then "no"  [accuracy 0.745, probability {"no": 0.771}, counts {"no": 360, "yes": 105}]

otherwise "yes"  [probability {"yes": 0.507}, counts {"no": 554, "yes": 572}]
