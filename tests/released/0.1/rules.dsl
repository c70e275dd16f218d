# Rules are tried from the top. The first that holds decides, and `otherwise` decides the rest.
# A test on a missing value never holds, except `is missing`.
# accuracy: how often the rule should be right on all rows that meet it. It orders the list.
# counts: the true classes of the training rows that the rule decided. Neither changes a decision.
# Rows are weighted in accuracy, by weight and cost, and not in counts.
rulec 1

predict loan: one of "bad", "good"

input age: number
input `debt (share)`: number
input job: one of "clerk", "cook", "nurse", "pilot", "smith"
input guarantor: boolean
input opened: date

cost 2 if "bad" is taken for "good"

rule r1:
    if guarantor = true
    and `debt (share)` <= 0.505
    then "good"  [accuracy 0.778, counts {"good": 25}]

rule r2:
    if `debt (share)` <= 0.28
    and job in ("clerk", "nurse")
    then "good"  [accuracy 0.776, counts {"good": 10}]

rule r3:
    if `debt (share)` <= 0.735
    and job not in ("cook", "smith")
    and (opened <= 2023-08-11 or opened is missing)
    and (age > 31 or age is missing)
    then "good"  [accuracy 0.774, counts {"good": 33}]

rule r4:
    if `debt (share)` <= 0.415
    and opened <= 2021-06-03
    and age > 44.5
    then "good"  [accuracy 0.77, counts {"good": 5}]

rule r5:
    if (`debt (share)` <= 0.265 or `debt (share)` is missing)
    and opened <= 2022-11-25
    and (job != "cook" or job is missing)
    then "good"  [accuracy 0.739, counts {"good": 12}]

rule r6:
    if guarantor = true
    and job != "cook"
    and opened <= 2023-09-12
    and (`debt (share)` <= 0.935 or `debt (share)` is missing)
    and age <= 68.5
    then "good"  [accuracy 0.731, counts {"good": 12}]

otherwise "bad"  [counts {"bad": 90, "good": 13}]
