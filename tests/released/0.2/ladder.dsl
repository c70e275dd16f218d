# Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.
# A test on a missing value never holds, except `is missing`.
# probability: the rate to expect on the rows that the rule decides. Learning puts the riskiest first.
# share and counts: the training rows that the rule decided, and their true classes.
rulec 2

predict bad: one of "no", "yes"

input income: number
input grade: ordered "E", "D", "C", "B", "A"
input applied: timestamp

rank "yes"
monotone income down

rule r1:
    if hour(applied) <= 4
    and grade <= "D"
    then "yes"  [probability {"yes": 0.704}, share 0.082, counts {"no": 54, "yes": 151}]

rule r2:
    if (income < 30000 or income is missing)
    then "no"  [probability {"yes": 0.457}, share 0.304, counts {"no": 403, "yes": 358}]

rule r3:
    if hour(applied) <= 4
    then "no"  [probability {"yes": 0.292}, share 0.0828, counts {"no": 149, "yes": 58}]

rule r4:
    if grade <= "D"
    then "no"  [probability {"yes": 0.271}, share 0.216, counts {"no": 397, "yes": 143}]

otherwise "no"  [probability {"yes": 0.105}, share 0.315, counts {"no": 714, "yes": 73}]
