# Every kind of statement, test and value.
RULEC 1
predict loan: one of "good", "bad", "refer, \"by hand\""
input age: number
input `debt (share)`: number
input job: one of "clerk", "cook", "nurse", "pilot", "smith"
input guarantor: boolean
input opened: date
input town: text
missing "-1", "unknown"
cost 4 if "bad" is taken for "good"

keep rule underage: if age < 21 then "refer, \"by hand\""  # Required by law.
rule `heavy debt`:
    if 5e-01 < `debt (share)` <= 0.9 and job in ("cook", "smith")
    or 0.9 < `debt (share)` and not (guarantor = true or town = "Zürich")
    then "bad"  [accuracy 0.8, counts {"bad": 30, "good": 10}]
if (opened >= 2023-06-01 or opened is missing) and job not in ("nurse") and age is not missing then "bad"
if town != "Oslo" and age >= 70 then "refer, \"by hand\""
otherwise "good"  [counts {"good": 7, "bad": 1}]
# End of the policy.
